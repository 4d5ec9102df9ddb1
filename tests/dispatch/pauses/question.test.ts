import { IsInt } from 'class-validator';
import { formats } from 'toolbind';
import { z } from 'zod';
import { outcomes } from '../journal/shop';
import { desk, SIZE } from './desk';

const ask = ({ size }) => (size ? undefined : SIZE);

it('pauses the batch, and gives the tool the answer', async () => {
  const { attempt, runs } = desk({ ask });
  const held = await attempt();
  expect([outcomes(held), held[0].question]).toEqual([['pending', 'pending'], SIZE]);
  expect(() => formats.openaiChat.reply(held)).toThrow('act is waiting for an answer');
  expect(outcomes(await attempt({ answer: 'L' }))).toEqual(['ok', 'ok']);
  await attempt({ answer: 'S' });
  expect(runs).toEqual([{ cents: 500, answer: 'L' }]);
});

it('is not asked when the tool has no question', async () => {
  const { dispatcher, runs } = desk({ ask });
  await dispatcher.dispatch([{ name: 'act', arguments: { size: 'S' } }]);
  expect(runs).toEqual([{ size: 'S' }]);
});

it('tells the model the question where the batch cannot pause', async () => {
  const { dispatcher, calls } = desk({ ask });
  expect((await dispatcher.dispatch(calls))[0].error).toEqual({
    code: 'denied',
    message: expect.stringContaining('Which size?'),
  });
});

it('can be answered by approve, which sees it', async () => {
  const { dispatcher, calls, runs } = desk(
    { ask },
    { approve: ({ question }) => ({ answer: question.schema.enum[0] }) },
  );
  await dispatcher.dispatch(calls);
  expect(runs).toEqual([{ cents: 500, answer: 'S' }]);
});

class Count {
  @IsInt() n: number;
}

it.each([
  ['zod', z.object({ n: z.number().transform((n) => n * 2) }), { n: 6 }],
  ['a DTO', Count, expect.any(Count)],
])('reads the answer by %s', async (_, schema, answer) => {
  const { act, runs } = desk({ ask: () => ({ message: 'How many?', schema }) });
  expect((await act()).question.schema).toMatchObject({ type: 'object', required: ['n'] });
  await act({ answer: { n: '3' } });
  expect(runs).toEqual([{ cents: 500, answer }]);
});

it.each([
  [{ answer: 'XL' }, 'answer: expected'],
  [{ answer: undefined }, 'answer'],
  [true, 'waits for an answer'],
  [{ arguments: { size: 'L' } }, 'waits for an answer'],
])('stays pending after %j', async (decision, problem) => {
  const { act, runs } = desk({ ask });
  const held = await act();
  expect([await act(decision), runs]).toEqual([
    { ...held, problems: expect.stringContaining(problem) },
    [],
  ]);
});

it('can be declined', async () => {
  const { act } = desk({ ask });
  await act();
  expect((await act({ deny: 'Never mind.' })).error.code).toBe('denied');
});

it('takes no answer to a question that has changed', async () => {
  let message = 'Ship to Berlin?';
  const { act, runs } = desk({ ask: () => ({ message, schema: { type: 'boolean' } }) });
  await act();
  message = 'Ship to Lima?';
  expect([(await act({ answer: true })).text, runs]).toEqual([
    expect.stringContaining('its question changed'),
    [],
  ]);
});

it('comes before approval, whose rule and preview see the answer', async () => {
  const { act, runs } = desk({
    ask,
    approval: (_args, { answer }) => answer === 'L',
    preview: (_args, { answer }) => `size ${answer}`,
  });
  await act();
  expect((await act({ answer: 'L' })).approval.preview).toBe('size L');
  expect([(await act({ answer: 'S' })).approval.preview, runs]).toEqual(['size L', []]);
  await act(true);
  expect(runs).toEqual([{ cents: 500, answer: 'L' }]);
});

it('cannot be skipped by an edit', async () => {
  const { act, runs } = desk({
    approval: true,
    ask: ({ cents }) => (cents > 900 ? SIZE : undefined),
  });
  await act();
  expect([(await act({ arguments: { cents: 901 } })).problems, runs]).toEqual([
    expect.stringContaining('Which size?'),
    [],
  ]);
});

it('that is no question is a mistake, and runs nothing', async () => {
  const { act, runs, errors } = desk({ ask: () => 'Which size?' });
  expect([(await act()).error.code, runs]).toEqual(['internal_error', []]);
  expect(errors[0].message).toContain('ask must give { message, schema }');
});

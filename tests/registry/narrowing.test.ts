import { Dispatcher, defineTool, formats, Param, Tool, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { ABOUT, dispatcherOf } from '../support/tools';

class Wallet {
  @Tool({ description: ABOUT, tags: ['money'], approval: ({ cents }) => cents > 100 })
  pay(
    @Param('card', 'The card to charge.', { default: 'house' }) card: string,
    @Param('cents', { type: 'integer', optional: true }) cents,
    @Param('tags', { type: [String], enum: ['a', 'b', 'c'], optional: true }) tags,
  ) {
    return { card, cents, tags };
  }
}
const cards = { allow: { card: ['visa', 'amex'] } };
const pay = async (view, args, options?) =>
  (await view.dispatch([{ id: 'p', name: 'pay', arguments: args }], options))[0];

it('shows the allowed values and the new description, and leaves the dispatcher as it was', () => {
  const dispatcher = dispatcherOf(Wallet);
  const info = dispatcher
    .narrow('pay', { ...cards, description: "Pays with Ann's cards." })
    .registry.get('pay');
  expect(info).toMatchObject({
    description: "Pays with Ann's cards.",
    tags: ['money'],
    parameters: { required: ['card'] },
  });
  expect(info.parameters.properties.card).toEqual({
    type: 'string',
    enum: ['visa', 'amex'],
    description: 'The card to charge.',
  });
  expect(() => formats.openaiChat.describe([info], { strict: true })).not.toThrow();
  expect(dispatcher.registry.get('pay').parameters.properties.card.enum).toBeUndefined();
});

it.each([
  [{ card: 'visa' }, 'ok'],
  ['{"card":"amex"}', 'ok'],
  [{ card: 'house' }, 'error'],
  [{ card: null }, 'error'],
  [{ card: ['visa', 'house'] }, 'error'],
  [{}, 'error'],
])('enforces them on %j', async (args, status) => {
  expect((await pay(dispatcherOf(Wallet).narrow('pay', cards), args)).status).toBe(status);
});

it('gives the tool the allowed value itself, however the model wrote it', async () => {
  const view = dispatcherOf(Wallet).narrow('pay', { allow: { card: ['7'], cents: [5] } });
  expect((await pay(view, { card: 7, cents: '5' })).value).toEqual({ card: '7', cents: 5 });
});

it("narrows a list's items, never beyond what the tool allows, and again in a further view", async () => {
  const view = dispatcherOf(Wallet).narrow('pay', { allow: { tags: ['a', 'b', 'z'] } });
  expect(view.registry.get('pay').parameters.properties.tags.items.enum).toEqual(['a', 'b']);
  expect((await pay(view, { tags: ['b', 'a'] })).status).toBe('ok');
  expect((await pay(view, { tags: ['a', 'c'] })).text).toMatch(/^tags\[1\]: expected/);
  expect(
    (await pay(view.narrow('pay', { allow: { tags: ['b', 'c'] } }), { tags: ['c'] })).status,
  ).toBe('error');
});

it('keeps approval, and holds for an edit', async () => {
  const view = dispatcherOf(Wallet).narrow('pay', cards);
  const attempt = (decisions?) =>
    pay(view, { card: 'visa', cents: 500 }, { idempotencyKey: 'k', decisions });
  expect((await attempt()).status).toBe('pending');
  expect((await attempt({ p: { arguments: { card: 'house', cents: 500 } } })).problems).toContain(
    'card: expected',
  );
});

it('works on a zod tool', async () => {
  const tool = defineTool({
    name: 'pay',
    description: ABOUT,
    input: z.object({ card: z.string().nullish() }),
    run: ({ card }) => card,
  });
  const view = new Dispatcher({ registry: ToolRegistry.of(tool) }).narrow('pay', cards);
  expect([
    (await pay(view, { card: 'amex' })).text,
    (await pay(view, { card: 'x' })).status,
  ]).toEqual(['amex', 'error']);
});

it('hides a tool that has no value left', async () => {
  const view = dispatcherOf(Wallet).narrow('pay', { allow: { card: [] } });
  expect([view.registry.toolInfos(), (await pay(view, { card: 'house' })).error.code]).toEqual([
    [],
    'unknown_tool',
  ]);
});

it.each([
  ['pya', cards, 'no such tool'],
  ['pay', { allow: { crad: ['visa'] } }, 'no parameter "crad"'],
  ['pay', { alow: cards.allow }, 'no option "alow"'],
  ['pay', { allow: { card: 'visa' } }, 'must be a list'],
  ['pay', { allow: { card: undefined } }, 'must be a list'],
])('refuses narrow(%p, %j), which would narrow nothing', (name, narrowing, message) => {
  expect(() => dispatcherOf(Wallet).narrow(name, narrowing)).toThrow(message);
});

import { echoTool, outcomes, schemaTool } from '../support/tools';

describe('limits', () => {
  const limits = { maxArgumentBytes: 20, maxDepth: 3, maxCalls: 2 };
  const tool = schemaTool({}, { limits });

  it('count bytes, not characters', async () => {
    expect(await tool.accepts(`{"a":"${'é'.repeat(6)}"}`)).toEqual({ a: 'éééééé' });
    await tool.refuses(`{"a":"${'é'.repeat(6)}x"}`, 'limit_exceeded');
    await tool.refuses({ a: 'é'.repeat(10) }, 'limit_exceeded');
  });

  it('count levels alike in text, in objects and in text inside a value', async () => {
    const nested = echoTool(['a', { type: [[[Number]]] }], { limits: { maxDepth: 3 } });
    for (const args of ['{"a":[[]]}', { a: [[]] }, { a: '[[]]' }])
      expect(await nested.accepts(args)).toEqual([[]]);
    for (const args of ['{"a":[[[]]]}', { a: [[[]]] }, { a: ['[[]]'] }])
      await nested.refuses(args, 'limit_exceeded');
  });

  it('refuse a whole batch that is too long', async () => {
    const send = async (count) =>
      outcomes(await tool.dispatcher.dispatch(Array(count).fill({ name: 'echo' })));
    expect([await send(2), await send(3)]).toEqual([['ok', 'ok'], Array(3).fill('limit_exceeded')]);
  });
});

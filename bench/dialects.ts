import assert from 'node:assert/strict';
import { Dispatcher, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { dialects } from 'toolbind/dialects';
import { ABOUT } from './declare';
import { cpuTime, interleaved, printTable } from './measure';

const info = new ToolInfo('save', ABOUT, {
  type: 'object',
  additionalProperties: { type: 'array' },
});
const dispatcher = new Dispatcher({
  registry: ToolRegistry.of().register(info, () => {}),
  limits: { maxArgumentBytes: 16_000_000 },
});

/** By kind of reply, one with that many parts. Every dialect reads each of them. */
const TEXTS: Record<string, (parts: number) => string> = {
  'A Python list': (n) =>
    `<tool_call>{'name': 'save', 'arguments': {'a': [${"'a', ".repeat(n)}]}}</tool_call>`,
  Parameters: (n) => `<function=save>${'<parameter=a>[1]</parameter>'.repeat(n)}</function>`,
  'Calls, a tenth as many': (n) => '[TOOL_CALLS]save[ARGS]{}'.repeat(n / 10),
  'Unclosed brackets': (n) => `<tool_call>{"name": "save", "arguments": ${'['.repeat(n)}`,
  'Unclosed keys': (n) => `<tool_call>save${'<arg_key>'.repeat(n)}`,
  'Mentions of tags': (n) => '<tool_call> a b <function=a [TOOL_CALLS] '.repeat(n),
  'White space after a tag': (n) => `<tool_call>${' \n'.repeat(n)}a b`,
  'Thoughts and code blocks': (n) => '<think>a</think>\n```\n```\n'.repeat(n),
  Backticks: (n) => `${'`'.repeat(n)}a\``,
};

export async function dialectGrowth(): Promise<void> {
  const rows = [];
  for (const [name, make] of Object.entries(TEXTS)) {
    const measurements = [20_000, 200_000].map(make).map(
      (content) => () =>
        cpuTime(() => {
          for (const dialect of Object.values(dialects)) dialect.parse(content, [info]);
          formats.openaiChat.ending({ choices: [{ message: { content } }] });
        }),
    );
    rows.push([name, ...(await interleaved(3, measurements))]);
  }
  const dispatches = [20_000, 200_000].map(
    (n) => () =>
      cpuTime(async () => {
        const call = { name: 'save', arguments: `{'a': [${"'a', ".repeat(n)}]}` };
        assert.equal((await dispatcher.dispatch([call]))[0]?.status, 'ok');
      }),
  );
  rows.push(['A Python list, dispatched', ...(await interleaved(3, dispatches))]);
  const cells = rows.map((row) =>
    row.map((cell) => (typeof cell === 'number' ? `${cell.toFixed(1)} ms` : cell)),
  );
  printTable('Calls in text', [['', '20,000', '200,000'], ...cells]);
}

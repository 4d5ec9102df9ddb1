import type { Format } from '../../core/format';
import type { ToolInfo } from '../../core/tool-info';
import { assertAnswered } from '../../core/tool-result';
import { openaiChat } from '../openai-chat';
import { labelledText } from '../result-parts';
import { dialect, type Dialect } from './dialect';

/** Tools, calls and results as the text that Hermes and Qwen models were trained on. */
export interface HermesFormat
  extends Dialect, Pick<Format<string, string, string, string>, 'describe' | 'reply'> {
  /** A system prompt: the tools, and how to write a call. */
  prompt(infos: readonly ToolInfo[]): string;
}

/** JSON in which no text can open or close a tag. */
const inertJson = (value: unknown) => JSON.stringify(value).replaceAll('<', '\\u003c');

const describe = (infos: readonly ToolInfo[]) =>
  ['<tools>', ...openaiChat.describe(infos).map(inertJson), '</tools>'].join('\n');

export const hermes: HermesFormat = {
  ...dialect('hermes'),
  describe,
  prompt: (infos) =>
    [
      '# Tools',
      `You can call these functions:\n${describe(infos)}`,
      'Write each call like this, outside any code block, and then wait for its <tool_response>:\n' +
        '<tool_call>\n{"name": "FUNCTION_NAME", "arguments": {"PARAMETER_NAME": VALUE}}\n</tool_call>',
    ].join('\n\n'),
  reply(results) {
    assertAnswered(results);
    return results
      .map((result) => inertJson({ name: result.name, content: labelledText(result) }))
      .map((json) => `<tool_response>\n${json}\n</tool_response>`)
      .join('\n');
  },
};

import type { CallStream, ToolCall } from '../../core/tool-call';
import type { ToolInfo } from '../../core/tool-info';
import { wrongArgument } from '../../core/wrong-argument';
import { type Events, subscribe } from '../calls/events';
import { ReplyBudget } from '../calls/reply-budget';
import { TextBuffer } from '../calls/text-buffer';
import { GRAMMARS } from './grammars';
import { scanReply } from './scan-reply';

/** How one family of open models writes calls in its text. */
export interface Dialect {
  readonly name: 'hermes' | 'qwenCoder' | 'glm' | 'deepseek' | 'kimi' | 'mistral' | 'minimax';
  /** The calls in a reply's text. Without `infos`, values that the dialect leaves untyped stay text. */
  parse(text: string, infos?: readonly ToolInfo[]): ToolCall[];
  /** The same calls, once the last piece has come: until then, any may prove to be reasoning. */
  stream(pieces: AsyncIterable<string> | Iterable<string>, infos?: readonly ToolInfo[]): CallStream;
}

export function dialect(name: Dialect['name']): Dialect {
  function parse(text: string, infos?: readonly ToolInfo[]): ToolCall[] {
    if (typeof text !== 'string')
      throw wrongArgument(`dialects.${name}.parse needs the reply's text`, text);
    return scanReply(GRAMMARS[name], text, infos).calls;
  }

  async function* read(pieces: Events<unknown>, infos?: readonly ToolInfo[]) {
    const [text, budget] = [new TextBuffer(), new ReplyBudget()];
    for await (const piece of pieces) {
      // An SDK's delta without text, such as the first and the last.
      if (piece == null) continue;
      if (typeof piece !== 'string')
        throw wrongArgument(`dialects.${name}.stream needs pieces of text`, piece);
      text.add(piece);
      budget.add(piece.length);
      if (budget.excess) break;
    }
    yield* parse(text.toString(), infos);
  }

  return { name, parse, stream: (pieces, infos) => read(subscribe(name, pieces), infos) };
}

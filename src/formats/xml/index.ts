import { TruncatedReplyError } from '../../core/errors';
import type { Format } from '../../core/format';
import type { ToolInfo } from '../../core/tool-info';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import { excerpt } from '../../runtime/messages';
import { wrongReply } from '../calls/read-call';
import { type Events, subscribe, textOfPiece } from '../calls/streamed-reply';
import { shapesOf } from '../calls/text-call';
import { CallScanner } from './call-scanner';
import { describeTool, describeTools, prompt, writeXml, type XmlNode } from './describe';

/** Tools, calls and results as text, for a model without native tool calling. */
export interface XmlFormat extends Format<string, string, string, string> {
  /** One `<tool_description>`. Keywords without an element of their own are JSON in `<schema>`. */
  describeTool(info: ToolInfo): string;
  /** A system prompt: how to write a call, followed by the tools. */
  prompt(infos: readonly ToolInfo[]): string;
  /** Send it as a stop sequence, so that the model waits for results instead of inventing them. */
  readonly stopSequence: string;
}

export const xml: XmlFormat = {
  describe: describeTools,
  describeTool,
  prompt,
  stopSequence: '</function_calls>',
  parse(text, infos) {
    if (typeof text !== 'string') throw wrongReply('xml', "the reply's text", text);
    const scanner = new CallScanner(shapesOf(infos));
    return scanner.write(text).concat(scanner.end());
  },
  stream(pieces, infos) {
    const scanner = new CallScanner(shapesOf(infos));
    return scanner.watchers.attachTo(readPieces(subscribe('xml', pieces), scanner));
  },
  reply,
};

async function* readPieces(pieces: Events<unknown>, scanner: CallScanner) {
  let handedOn = false;
  for await (const piece of pieces) {
    for (const call of scanner.write(textOfPiece('formats.xml', piece))) {
      handedOn = true;
      yield call;
    }
    if (scanner.budget.excess) break;
  }
  const { excess } = scanner.budget;
  yield* scanner.end();
  // The calls that were handed on are part of an unfinished reply, and must not start.
  if (excess && handedOn) throw new TruncatedReplyError(excess);
}

function reply(results: readonly ToolResult[]): string {
  assertAnswered(results);
  if (results.length === 0) return '';
  return writeXml(['function_results', results.map((one) => resultNode(one, results.length > 1))]);
}

function resultNode({ status, name, text }: ToolResult, amongOthers: boolean): XmlNode {
  if (status === 'error') {
    return ['error', amongOthers && name ? `${excerpt(name, 64)}: ${text}` : text];
  }
  return ['result', Object.entries({ tool_name: name, stdout: text })];
}

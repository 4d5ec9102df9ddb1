import type { ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, UNFINISHED, withEnding } from '../calls/cut-off';
import { type Maybe, readCall, wrongReply } from '../calls/read-call';
import type { AnthropicBlock, AnthropicMessage } from './types';

export const CLEAN = ['tool_use', 'end_turn', 'stop_sequence', 'pause_turn', 'compaction'];

export function messageEnding(reason: Maybe<string>): Ending {
  return reason ? endingOf(reason, CLEAN) : UNFINISHED;
}

/** A built-in toolset's calls are `tool_use` blocks too, with names such as `navigate`. */
export function callOf(block: AnthropicBlock): ToolCall | undefined {
  if (block.type !== 'tool_use' || block.toolset_name) return undefined;
  return readCall(block.id, block.name, block.input);
}

/** What precedes such a block was written by a model that then declined. It gets no result. */
export const isFallback = (block: AnthropicBlock) => block.type === 'fallback';

export const isMessage = (message: AnthropicMessage) => Array.isArray(message?.content);

export const afterFallback = (blocks: readonly AnthropicBlock[]) =>
  blocks.slice(blocks.findLastIndex(isFallback) + 1);

export function parse(message: AnthropicMessage): ToolCall[] {
  if (!isMessage(message))
    throw wrongReply('anthropic', 'a message, with its "content" blocks', message);
  const { content, stop_reason = 'end_turn' } = message;
  // A null reason marks a stream's snapshot, whose half-written input the SDK has patched up.
  return withEnding(
    afterFallback(content).flatMap((block) => callOf(block) ?? []),
    messageEnding(stop_reason),
  );
}

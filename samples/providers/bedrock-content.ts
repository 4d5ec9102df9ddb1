import type {
  ContentBlock,
  ContentBlockDelta,
  ConverseStreamOutput,
  ToolUseBlock,
  ToolUseBlockStart,
} from '@aws-sdk/client-bedrock-runtime';

interface StreamedBlock {
  toolUse?: ToolUseBlockStart;
  deltas: ContentBlockDelta[];
}

/** The text, reasoning and calls of a streamed turn. The AWS SDK has nothing that joins them. */
export function contentOf(events: ConverseStreamOutput[]): ContentBlock[] {
  const blocks: StreamedBlock[] = [];
  for (const { contentBlockStart, contentBlockDelta } of events) {
    const index = (contentBlockStart ?? contentBlockDelta)?.contentBlockIndex;
    if (index === undefined) continue;
    const block = (blocks[index] ??= { toolUse: contentBlockStart?.start?.toolUse, deltas: [] });
    if (contentBlockDelta?.delta) block.deltas.push(contentBlockDelta.delta);
  }
  return blocks.flatMap((block) => join(block) ?? []);
}

function join({ toolUse, deltas }: StreamedBlock): ContentBlock | undefined {
  const joined = (pick: (delta: ContentBlockDelta) => string | undefined) =>
    deltas.map(pick).join('');
  if (toolUse) return { toolUse: { ...toolUse, input: inputOf(joined((d) => d.toolUse?.input)) } };

  const redacted = deltas.flatMap((d) => d.reasoningContent?.redactedContent ?? []);
  if (redacted.length > 0)
    return { reasoningContent: { redactedContent: Buffer.concat(redacted) } };
  if (deltas.some((d) => d.reasoningContent)) {
    const text = joined((d) => d.reasoningContent?.text);
    const signature = joined((d) => d.reasoningContent?.signature) || undefined;
    return { reasoningContent: { reasoningText: { text, signature } } };
  }
  const text = joined((d) => d.text);
  return text.trim() ? { text } : undefined;
}

/** A call that was cut off stays in the history, beside the result that says so. */
function inputOf(json: string): ToolUseBlock['input'] {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

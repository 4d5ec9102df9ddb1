import { isRecord, listOf } from '../../extend';

const KNOWN_BLOCKS: unknown[] = ['text', 'image', 'audio', 'resource', 'resource_link'];
/** The members of a tool or of a content block that are the protocol's own objects. */
const NESTED = ['annotations', 'execution', 'resource', 'icons'];

/**
 * Changes a list of tools or a call's result, in place, to what the SDK's schemas take. They refuse
 * a whole result over a `null` where a member should be absent, or over a new kind of content.
 */
export function tidyResult(result: Record<string, unknown>): void {
  dropNulls(result);
  for (const item of [...listOf(result.tools), ...listOf(result.content)].filter(isRecord)) {
    dropNulls(item);
    NESTED.flatMap((key) => item[key])
      .filter(isRecord)
      .forEach(dropNulls);
  }
  if (!Array.isArray(result.content)) return;
  result.content = result.content.map((block: unknown) =>
    isRecord(block) && KNOWN_BLOCKS.includes(block.type)
      ? block
      : { type: 'text', text: JSON.stringify(block) },
  );
}

function dropNulls(object: Record<string, unknown>): void {
  for (const key of Object.keys(object)) if (object[key] === null) delete object[key];
}

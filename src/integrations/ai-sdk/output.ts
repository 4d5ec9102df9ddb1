import type { ToolResultPart } from 'ai';
import { isRecord } from '../../core/json-schema';
import type { ToolResult } from '../../core/tool-result';
import { partsWithImages, resultText, WEB_IMAGES } from '../../formats/results/result-parts';

type ModelOutput = ToolResultPart['output'];
type Json = Extract<ModelOutput, { type: 'json' }>['value'];
type Content = Extract<ModelOutput, { type: 'content' }>['value'];

/**
 * What the SDK stores and streams to a browser. It is read back from the result's text, so that
 * what is hidden from the model is hidden there too.
 */
export function outputOf(result: ToolResult): unknown {
  const toolbindContent = partsWithImages(result, WEB_IMAGES)?.map((part): Content[number] =>
    part.type === 'text'
      ? part
      : { type: 'file', mediaType: part.mimeType, data: { type: 'data', data: part.data } },
  );
  if (toolbindContent) return { toolbindContent };

  const text = resultText(result);
  if (result.status !== 'ok' || typeof result.value === 'string') return text;
  try {
    const json: unknown = JSON.parse(text);
    return JSON.stringify(json) === text ? json : text;
  } catch {
    // The text was cut, or came from a `toString`.
    return text;
  }
}

export function toModelOutput({ output }: { output: unknown }): ModelOutput {
  if (typeof output === 'string') return { type: 'text', value: output };
  return isRecord(output) && Array.isArray(output.toolbindContent)
    ? { type: 'content', value: output.toolbindContent as Content }
    : { type: 'json', value: output as Json };
}

import type { ToolResultPart } from 'ai';
import { isRecord } from '../../core/json-schema';
import type { ToolResult } from '../../core/tool-result';
import type { ImageLimits } from '../../formats/results/images';
import { resultContent, type ResultPart } from '../../formats/results/result-parts';

type ModelOutput = ToolResultPart['output'];
type Json = Extract<ModelOutput, { type: 'json' }>['value'];
type Content = Extract<ModelOutput, { type: 'content' }>['value'];

/**
 * What the SDK stores and streams to a browser. It is read back from the result's text, so that
 * what is hidden from the model is hidden there too.
 */
export function outputOf(result: ToolResult, images: ImageLimits): unknown {
  const text = resultContent(result, images);
  if (typeof text !== 'string') return { toolbindContent: text.map(contentPart) };
  if (result.status !== 'ok' || typeof result.value === 'string') return text;
  try {
    const json: unknown = JSON.parse(text);
    // Data that only looks like our parts must not be sent as parts.
    return JSON.stringify(json) === text && !isContent(json) ? json : text;
  } catch {
    // The text was cut, or came from a `toString`.
    return text;
  }
}

export function toModelOutput({ output }: { output: unknown }): ModelOutput {
  if (typeof output === 'string') return { type: 'text', value: output };
  return isContent(output)
    ? { type: 'content', value: output.toolbindContent }
    : { type: 'json', value: output as Json };
}

const isContent = (output: unknown): output is { toolbindContent: Content } =>
  isRecord(output) && Array.isArray(output.toolbindContent);

function contentPart(part: ResultPart): Content[number] {
  if (part.type === 'text') return part;
  return { type: 'file', mediaType: part.mimeType, data: { type: 'data', data: part.data } };
}

import type { ToolResultPart } from 'ai';
import {
  type ImageLimits,
  isRecord,
  resultContent,
  type ResultPart,
  resultText,
  UNKNOWN_OUTCOME,
} from '../../extend';
import type { ToolResult } from '../../index';
import { sdkMajor } from './host';

export type ModelOutput = ToolResultPart['output'];
type Json = Extract<ModelOutput, { type: 'json' }>['value'];
type Content = Extract<ModelOutput, { type: 'content' }>['value'];

/** The keys that mark an output as one of ours, and not a tool's own data. */
const MARKS = ['toolbindContent', 'toolbindModel', 'toolbindProgress'];

export const isMarked = (output: unknown, only?: string) =>
  isRecord(output) && (only ? [only] : MARKS).some((mark) => mark in output);

export const LOST_STREAM = `The call was cut off while it ran. ${UNKNOWN_OUTCOME}`;

/**
 * What the SDK stores and streams to a browser: text, JSON, or `{ toolbindContent }` for images.
 * With a tool's whole `value`, that stands beside it.
 */
export function outputOf(result: ToolResult, images: ImageLimits, value: unknown): unknown {
  const forModel = modelPartOf(result, images);
  return value === undefined ? forModel : { value, toolbindModel: forModel };
}

/** Read back from the result's text, so that what is hidden from the model is hidden here too. */
function modelPartOf(result: ToolResult, images: ImageLimits): unknown {
  const text = resultContent(result, images);
  if (typeof text !== 'string') return { toolbindContent: text.map(contentPart) };
  if (result.status !== 'ok' || typeof result.value === 'string') return text;
  try {
    const json: unknown = JSON.parse(text);
    // Data that only looks like our parts must not be sent as parts.
    return JSON.stringify(json) === text && !isMarked(json) ? json : text;
  } catch {
    // The text was cut, or came from a `toString`.
    return text;
  }
}

/** What the model reads of a result that does not pass through the SDK. */
export function modelOutputOf(result: ToolResult, images: ImageLimits): ModelOutput {
  if (result.status === 'ok') return toModelOutput({ output: modelPartOf(result, images) });
  return { type: 'error-text', value: `Error: ${resultText(result)}` };
}

export function toModelOutput({ output }: { output: unknown }): ModelOutput {
  if (isRecord(output) && 'toolbindModel' in output) {
    return toModelOutput({ output: output.toolbindModel });
  }
  // A browser that lost the stream sends the last update back as if it were the result.
  if (isMarked(output, 'toolbindProgress')) return { type: 'error-text', value: LOST_STREAM };
  if (typeof output === 'string') return { type: 'text', value: output };
  return isContent(output)
    ? forInstalledSdk({ type: 'content', value: output.toolbindContent })
    : { type: 'json', value: output as Json };
}

const isContent = (output: unknown): output is { toolbindContent: Content } =>
  isRecord(output) && Array.isArray(output.toolbindContent);

function contentPart(part: ResultPart): Content[number] {
  if (part.type === 'text') return part;
  return { type: 'file', mediaType: part.mimeType, data: { type: 'data', data: part.data } };
}

/** The error for `onError` if a result has an image, which is held back without `imagesFor`. */
export function unsentImageIn(result: ToolResult): Error | undefined {
  if (result.status !== 'ok' || !result.content?.some(({ type }) => type === 'image')) return;
  return new Error(
    `${result.name} returned an image, and the model got a note in its place. Name the API behind ` +
      "the model, as in aiSdkTools(dispatcher, { imagesFor: 'anthropic' }).",
  );
}

// What version 6 of the SDK takes in another form than version 7.

/** Adds "Error: ", as version 7 does itself. With some providers nothing else marks a failure. */
export const errorMessageFor = (text: string) => (sdkMajor === 6 ? `Error: ${text}` : text);

/** Converts images on their way to the model. Stored outputs keep one form, to outlast an upgrade. */
function forInstalledSdk(output: ModelOutput): ModelOutput {
  if (sdkMajor !== 6 || output.type !== 'content') return output;
  const value = output.value.map((part) =>
    part.type === 'file' && part.data.type === 'data'
      ? { type: 'image-data' as const, mediaType: part.mediaType, data: part.data.data as string }
      : part,
  );
  return { type: 'content', value };
}

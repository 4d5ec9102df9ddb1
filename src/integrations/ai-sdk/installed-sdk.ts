// What version 6 of the SDK takes in another form than version 7.
import type { ToolResultPart } from 'ai';
import { sdkMajor } from './host';

type ModelOutput = ToolResultPart['output'];

/** Version 7 puts "Error: " before the message. With some providers nothing else marks a failure. */
export const errorMessageFor = (text: string) => (sdkMajor === 6 ? `Error: ${text}` : text);

/** Converts images on their way to the model. Stored outputs keep one form, to outlast an upgrade. */
export function forInstalledSdk(output: ModelOutput): ModelOutput {
  if (sdkMajor !== 6 || output.type !== 'content') return output;
  const value = output.value.map((part) =>
    part.type === 'file' && part.data.type === 'data'
      ? { type: 'image-data' as const, mediaType: part.mediaType, data: part.data.data as string }
      : part,
  );
  return { type: 'content', value };
}

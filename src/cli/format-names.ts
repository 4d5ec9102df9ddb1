import type { Format } from '../core/format';
import { formats } from '../formats';
import type { DescribeOptions } from '../formats/definitions/define-tools';

const BY_NAME = {
  xml: formats.xml,
  'openai-chat': formats.openaiChat,
  'openai-responses': formats.openaiResponses,
  anthropic: formats.anthropic,
  gemini: formats.gemini,
  'gemini-interactions': formats.geminiInteractions,
  bedrock: formats.bedrock,
};

export type FormatName = keyof typeof BY_NAME;

/** The formats, by their names on the command line. */
export const FORMATS = BY_NAME as Record<
  FormatName,
  Format<unknown, unknown, never, unknown, DescribeOptions>
>;

export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

/** The formats whose provider has a strict flag for tools. */
export const STRICT_FORMATS: readonly FormatName[] = [
  'openai-chat',
  'openai-responses',
  'anthropic',
  'bedrock',
];

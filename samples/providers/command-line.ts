import { randomUUID } from 'node:crypto';
import { parseArgs } from 'node:util';

export interface Settings {
  apiKey: string;
  baseUrl: string | undefined;
  model: string;
  question: string;
  stream: boolean;
  strict: boolean;
  /** On Anthropic and Responses, the model calls tools from a program that the provider hosts. */
  programs: boolean;
}

/** A model that keeps calling tools is stopped after this many requests. */
export const MAX_ROUNDS = 8;

const CONVERSATION = randomUUID();

/** Names one reply of the conversation. Dispatched again under this key, it repeats no write. */
export const keyOf = (round: number) => `${CONVERSATION}:${round}`;

const QUESTION =
  'If the product of order A-1042 is in stock, ship the order to 1 Rue Neuve, Lyon, France.';

/** Runs one provider's loop with settings from the command line and two environment variables. */
export async function run(
  variables: { key: string; baseUrl: string },
  converse: (settings: Settings) => Promise<string | undefined>,
): Promise<void> {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        model: { type: 'string' },
        stream: { type: 'boolean', default: false },
        strict: { type: 'boolean', default: false },
        programs: { type: 'boolean', default: false },
      },
    });
    const key = process.env[variables.key];
    const baseUrl = process.env[variables.baseUrl] || undefined;
    if (!values.model || !(key || baseUrl)) {
      throw new Error(
        `This sample calls a model. Set ${variables.key} or ${variables.baseUrl}, and pass:\n` +
          '  --model NAME [--stream] [--strict] [--programs] [question]',
      );
    }
    const question = positionals.join(' ') || QUESTION;
    // A local server needs no key, but the SDKs insist on one.
    const apiKey = key || 'none';
    const answer = await converse({ ...values, model: values.model, apiKey, baseUrl, question });
    if (answer === undefined) throw new Error(`No answer after ${MAX_ROUNDS} rounds.`);
    console.log(answer);
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { createDispatcher } from '../order-support/dispatcher';
import type { ChatRequest } from './chat';

export interface Settings extends ChatRequest {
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
        chat: { type: 'string' },
        id: { type: 'string', default: randomUUID() },
      },
    });
    const key = process.env[variables.key];
    const baseUrl = process.env[variables.baseUrl] || undefined;
    if (!values.model || !(key || baseUrl)) {
      throw new Error(
        `This sample calls a model. Set ${variables.key} or ${variables.baseUrl}, and pass:\n` +
          '  --model NAME [--stream] [--strict] [--programs] [--chat FILE] [--id MESSAGE] [question]',
      );
    }
    const question = positionals.join(' ') || QUESTION;
    // A local server needs no key, but the SDKs insist on one.
    const apiKey = key || 'none';
    const { journal, close } = await openJournal(process.env.REDIS_URL);
    const answer = await converse({
      ...{ ...values, model: values.model, apiKey, baseUrl, question },
      ...storedIn(values.chat),
      dispatcher: createDispatcher({ journal }),
      conversationId: values.chat ?? randomUUID(),
      messageId: values.id,
    }).finally(close);
    if (answer === undefined) throw new Error(`No answer after ${MAX_ROUNDS} rounds.`);
    console.log(answer);
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}

/** The default journal is in memory, and so forgets in a crash which writes have run. */
async function openJournal(url: string | undefined) {
  if (!url) return {};
  const [{ Redis }, { RedisJournal }] = [await import('ioredis'), await import('toolbind/redis')];
  const redis = new Redis(url);
  return { journal: new RedisJournal(redis), close: () => redis.disconnect() };
}

/** A file stands in for your database. It is not JSON, since Bedrock's replies can hold bytes. */
function storedIn(file: string | undefined): Pick<ChatRequest, 'load' | 'save'> {
  return {
    load: async () =>
      file && existsSync(file) ? (deserialize(await readFile(file)) as unknown) : undefined,
    async save(chat) {
      if (!file) return;
      await writeFile(`${file}.new`, serialize(chat));
      await rename(`${file}.new`, file);
    },
  };
}

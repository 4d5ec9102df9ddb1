import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import Anthropic from '@anthropic-ai/sdk';
import { Dispatcher, formats, ToolRegistry } from 'toolbind';
import { Orders } from './orders';

const dispatcher = new Dispatcher({
  registry: ToolRegistry.of(Orders),
  async approve({ name, approval }) {
    const terminal = createInterface(process.stdin, process.stdout);
    const question = `Run ${name} ${JSON.stringify(approval?.arguments)}? (yes/no) `;
    const answer = await terminal.question(question);
    terminal.close();
    return answer.trim() === 'yes';
  },
  onEvent(event) {
    if (event.type === 'result') console.log(`${event.name}: ${event.result.text}`);
  },
});

/** `open` is a reply whose calls have no results yet. */
type Chat = { messages: Anthropic.MessageParam[]; open?: Anthropic.Message };
const load = () => JSON.parse(readFileSync('chat.json', 'utf8')) as Chat;
const save = (chat: Chat) => writeFileSync('chat.json', JSON.stringify(chat));

async function converse(model: string, question: string, messageId: string) {
  const client = new Anthropic();
  const format = formats.anthropic;
  const tools = dispatcher.describe(format);
  const turn = dispatcher.forTurn(messageId);

  const { messages, open }: Chat = existsSync('chat.json') ? load() : { messages: [] };
  if (open) {
    const results = await turn.settle(format.parse(open), { idempotencyKey: open.id });
    messages.push(...format.reply(results));
  }
  messages.push({ role: 'user', content: question });

  for (let round = 0; round < 10; round++) {
    const reply = await client.messages.create({ model, max_tokens: 1024, tools, messages });
    messages.push({ role: 'assistant', content: reply.content });

    const { kind, reason } = format.ending(reply);
    if (kind === 'done') {
      save({ messages });
      return reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    }
    if (kind !== 'calls') throw new Error(`The model stopped early (${kind}): ${reason}`);

    save({ messages, open: reply });
    messages.push(...(await turn.respond(format, reply, { idempotencyKey: reply.id })));
    save({ messages });
  }
  throw new Error('The model is still calling tools after ten rounds.');
}

const [model = '', question = '', messageId = randomUUID()] = process.argv.slice(2);
void converse(model, question, messageId).then(console.log);

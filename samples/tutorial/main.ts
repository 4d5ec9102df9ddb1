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

async function converse(model: string, question: string) {
  const client = new Anthropic();
  const tools = dispatcher.describe(formats.anthropic);
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: question }];

  for (let round = 0; round < 10; round++) {
    const reply = await client.messages.create({ model, max_tokens: 1024, tools, messages });
    messages.push({ role: 'assistant', content: reply.content });

    const { kind, reason } = formats.anthropic.ending(reply);
    if (kind === 'done') {
      return reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    }
    if (kind !== 'calls') throw new Error(`The model stopped early (${kind}): ${reason}`);

    const options = { idempotencyKey: reply.id };
    messages.push(...(await dispatcher.respond(formats.anthropic, reply, options)));
  }
  throw new Error('The model is still calling tools after ten rounds.');
}

const [model = '', question = ''] = process.argv.slice(2);
void converse(model, question).then(console.log);

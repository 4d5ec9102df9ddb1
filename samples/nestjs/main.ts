import { NestFactory } from '@nestjs/core';
import { AppModule } from './app.module';

const USERS = 100;

/** Starts the application, lets many users chat at once, and prints the tools' replies to each. */
async function main(): Promise<void> {
  const app = await NestFactory.create(AppModule, { logger: ['error', 'warn'] });
  await app.listen(0, '127.0.0.1');
  const url = `${await app.getUrl()}/chat`;

  const chats = Array.from({ length: USERS }, async (_, n) => {
    const [user, role] = [`user-${n}`, n % 10 === 0 ? 'staff' : 'customer'];
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-user': user, 'x-role': role },
      body: JSON.stringify({ id: 'message-1', text: `SKU-${n}` }),
    });
    const replies = (await response.json()) as { content: string }[];
    return [user, ...replies.map(({ content }) => content)].join(' | ');
  });
  console.log((await Promise.all(chats)).join('\n'));
  await app.close();
}

void main();

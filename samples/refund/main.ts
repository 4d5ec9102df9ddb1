import { Redis } from 'ioredis';
import { Dispatcher, type ToolCall, ToolRegistry } from 'toolbind';
import { RedisJournal, RedisLocks } from 'toolbind/redis';
import { Payments } from './payments';

const USAGE = 'Usage: REDIS_URL=<url> node build/samples/refund/main.js request|approve|deny <key>';

/** Scripted: no model is called. An application keeps them with its conversation. */
const calls: ToolCall[] = [
  { id: 'call_1', name: 'refund', arguments: '{"order":"A-1042","cents":12900}' },
  { id: 'call_2', name: 'tellCustomer', arguments: '{"message":"We have reviewed your case."}' },
];

async function run(redis: Redis, command: string, idempotencyKey: string): Promise<void> {
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of(Payments),
    journal: new RedisJournal(redis),
    locks: new RedisLocks(redis),
  });
  const decisions = command === 'request' ? undefined : { call_1: command === 'approve' };
  const results = await dispatcher.dispatch(calls, { idempotencyKey, decisions });

  for (const result of results) {
    console.log(`${result.name}: ${result.status}: ${result.text}`);
    if (result.status === 'pending' && result.approval) {
      console.log(`  to approve: ${JSON.stringify(result.approval.arguments)}`);
    }
  }
}

async function main(): Promise<void> {
  const [command = '', key] = process.argv.slice(2);
  const url = process.env.REDIS_URL;
  if (!url || !key || !['request', 'approve', 'deny'].includes(command)) throw new Error(USAGE);
  const redis = new Redis(url);
  await run(redis, command, key).finally(() => redis.disconnect());
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});

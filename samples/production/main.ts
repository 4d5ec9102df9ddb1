import { randomUUID } from 'node:crypto';
import dispatcher, { journal, pool, type User } from './dispatcher';

/** A scripted reply. Asked again, it has new ids, as a model's does. */
const askModel = (name: string) => ({
  id: randomUUID(),
  calls: [{ id: randomUUID(), name, arguments: { order: 'A-7' } }],
});

async function answer(user: User, message: { id: string; asksFor: string }) {
  const request = dispatcher.forTurn(message.id);
  const reply = askModel(message.asksFor);
  const [result] = await request.dispatch(reply.calls, {
    state: user,
    conversationId: `${user.id}/chat-7`,
    idempotencyKey: reply.id,
  });
  console.log(`${result?.status}: ${result?.text}`);
}

async function approveAll(supervisor: User) {
  const { calls } = await dispatcher.calls.list({ status: 'pending' });
  for (const { ref, principal } of calls) {
    await dispatcher.calls.decide(ref, true, { by: supervisor.id });
    const requester = { id: principal! }; // load the user here
    const [result] = await dispatcher.resume(ref, { state: requester });
    console.log(`approved: ${result?.text}`);
  }
}

async function shutDown() {
  const { unfinished } = await dispatcher.drain({ timeoutMs: 25_000 });
  // The pool would wait for the unfinished writes.
  if (unfinished === 0) await pool.end();
  else console.error(`${unfinished} writes will be listed as unknown.`);
}

async function main() {
  await journal.createTables();
  process.once('SIGTERM', () => void shutDown().then(() => process.exit()));

  const ann = { id: 'ann' };
  await answer(ann, { id: 'message-1', asksFor: 'refund' });
  await approveAll({ id: 'supervisor' });
  await answer(ann, { id: 'message-1', asksFor: 'refund' }); // the client retries
  await answer(ann, { id: 'message-2', asksFor: 'bookCourier' });
  await shutDown();
}

void main();

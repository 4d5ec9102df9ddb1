// All the code that stores the chat and handles approvals, retries and crashes. A test counts it.
import { type Decision, Dispatcher, type ToolResult } from 'toolbind';
import { PostgresJournal, PostgresTransactions } from 'toolbind/postgres';
import { inTransaction, pool } from './database';
import { askModel, format, type ModelMessage, type ModelReply } from './model';
import { withRegenerated } from './regenerate';
import type { User } from './wallet';

/** A message of the user. */
export interface Post {
  /** The client makes it up, and sends it again with every retry and every decision. */
  id: string;
  content: string;
  /** By the `step` that paused and then by call, so that a stale yes reaches no later call. */
  decisions?: Record<string, Record<string, Decision>>;
}

/** A row of `steps`: what the model was newly told, and its reply. */
interface Step {
  key: string;
  /** The id of the user's message. */
  turn: string;
  input: ModelMessage[];
  reply: ModelReply;
  at: Date;
}

const journal = new PostgresJournal(pool);
const transactions = new PostgresTransactions(inTransaction);
const dispatcher = new Dispatcher<User>({ journal, transactions, principal: (user) => user.id });
export const createTables = () => journal.createTables().then(() => transactions.createTables());

const LOAD = 'SELECT * FROM steps WHERE conversation = $1 ORDER BY number';
const SAVE = 'INSERT INTO steps VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING';

/** A call waits for a decision, or another attempt may get further with it. A cut-off one has no `ref`. */
const waits = (it: ToolResult) => it.status === 'pending' || (it.retryable && (it.ref ?? it.ran));

export async function chat(state: User, conversationId: string, { id, content, decisions }: Post) {
  const request = dispatcher.forTurn(id);
  const { rows: steps } = await pool.query<Step>(LOAD, [conversationId]);
  const [last, own] = [steps.at(-1), steps.findLast(({ turn }) => turn === id)];
  const [step, calls] = last ? [last.key, format.parse(last.reply)] : [id, []];
  // This message has its answer, or the user has moved on.
  if (own && (own !== last || calls.length === 0)) return format.assistantMessage(own.reply);

  // The same message goes on with the open calls. A new one closes them.
  const turnKeys = steps.filter(({ turn }) => turn === last?.turn).map(({ key }) => key);
  const options = await withRegenerated({ state, conversationId, idempotencyKey: step, turnKeys });
  const results = own
    ? await request.dispatch(calls, { ...options, decisions: decisions?.[step] })
    : await request.settle(calls, { ...options, turn: last?.turn, repliedAt: last?.at });
  if (results.some(waits)) return { step, results };

  const history = steps.flatMap((each) => [...each.input, format.assistantMessage(each.reply)]);
  const input = [...format.reply(results), ...(own ? [] : [{ role: 'user' as const, content }])];
  const reply = await askModel([...history, ...input], request.describe(format));
  // A reply's calls run only once it is stored. If another process was first, its reply stands.
  await pool.query(SAVE, [conversationId, last?.key, id, JSON.stringify(input), reply]);
  return chat(state, conversationId, { id, content, decisions });
}

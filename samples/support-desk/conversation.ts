import { randomUUID } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import { type Decision, type Dispatcher, formats, type ToolResult } from 'toolbind';
import { Feed } from './feed';
import { HttpError } from './http-error';
import type { User } from './users';

const MAX_ROUNDS = 10;

/** What a pause needs in order to outlive the request. Plain JSON, so it fits a database row. */
interface Turn {
  key: string;
  /** Whose request the calls serve. They run as this user, whoever approves them. */
  user: User;
  reply: Anthropic.Message;
}

const isPending = (result: ToolResult) => result.status === 'pending';

/** The loop around the model and the dispatcher. */
export class Conversation {
  readonly feed = new Feed();
  private readonly messages: Anthropic.MessageParam[] = [];
  private paused: Turn | undefined;
  private isWorking = false;

  constructor(
    private readonly id: string,
    private readonly client: Anthropic,
    private readonly dispatcher: Dispatcher<User>,
  ) {}

  /** Resolves when the model has finished, or a call has paused. */
  async say(user: User, text: string): Promise<void> {
    if (this.isWorking || this.paused) throw new HttpError(409, 'The last request is still open.');
    this.feed.send({ type: 'user', text });
    this.messages.push({ role: 'user', content: text });
    await this.work(user);
  }

  /** Resumes the paused reply, in a later request. */
  async decide(decider: User, callId: string, decision: Decision): Promise<void> {
    // toolbind trusts `decisions`, so who may decide is for the application to check.
    if (!decider.mayDecide) throw new HttpError(403, 'Only a supervisor may decide.');
    const turn = this.paused;
    const calls = turn ? formats.anthropic.parse(turn.reply) : [];
    if (!turn || !calls.some(({ id }) => id === callId)) {
      throw new HttpError(409, 'This call is not waiting for a decision.');
    }

    const results = await this.dispatcher.dispatch(calls, {
      ...this.options(turn.key, turn.user),
      decisions: { [callId]: decision },
    });
    const problems = results.filter(isPending).find(({ id }) => id === callId)?.problems;
    if (problems) throw new HttpError(422, problems);

    // After a double click both requests get the same results. Only the first tells the model.
    if (results.some(isPending) || this.paused !== turn) return;
    this.paused = undefined;
    this.messages.push(...formats.anthropic.reply(results));
    await this.work(turn.user);
  }

  private async converse(user: User): Promise<void> {
    const { client, dispatcher, messages, feed } = this;
    const tools = dispatcher.describe(formats.anthropic);
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const key = randomUUID();
      const events = client.messages.stream({ model: 'script', max_tokens: 4096, tools, messages });
      events.on('text', (delta) => feed.send({ type: 'model', delta }));

      const calls = formats.anthropic.stream(events);
      const results = await dispatcher.dispatch(calls, this.options(key, user));
      const reply = await events.finalMessage();
      messages.push({ role: 'assistant', content: reply.content });

      if (results.some(isPending)) this.paused = { key, user, reply };
      if (this.paused || results.length === 0) return;
      messages.push(...formats.anthropic.reply(results));
    }
    throw new Error(`The model was still calling tools after ${MAX_ROUNDS} rounds.`);
  }

  /** The same for the first attempt at a reply's calls and for every resume. */
  private options(key: string, user: User) {
    return {
      idempotencyKey: key,
      conversationId: this.id,
      state: user,
      stopOnError: true,
      onEvent: this.feed.send,
    };
  }

  /** Keeps new messages out while the model has the floor, and tells the page so. */
  private async work(user: User): Promise<void> {
    this.isWorking = true;
    this.feed.send({ type: 'status', status: 'working' });
    try {
      await this.converse(user);
    } finally {
      this.isWorking = false;
      this.feed.send({ type: 'status', status: this.paused ? 'paused' : 'ready' });
    }
  }
}

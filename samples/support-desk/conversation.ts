import { randomUUID } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import { type Decision, type Dispatcher, formats, type ToolEvent, type ToolResult } from 'toolbind';
import { outcomeOf } from './inbox';
import type { User } from './users';

const MAX_ROUNDS = 10;

/** What the page draws. */
export type PageEvent =
  | ToolEvent
  | { type: 'user'; id: string; text: string; again: boolean }
  | { type: 'model'; delta: string }
  | { type: 'outcome'; id: string; text: string };

export interface Message {
  /** The page makes it up, and keeps it when it sends the message once more. */
  id: string;
  text: string;
  /** Drops what the model said to this message, and asks it again. */
  again?: boolean;
}

/** The customer's last message, and all that the model does about it. */
interface Turn {
  id: string;
  /** Where the message is in the history. */
  start: number;
  view: Dispatcher<User>;
}

/** A reply whose calls have no results yet. */
interface Paused {
  idempotencyKey: string;
  reply: Anthropic.Message;
  /** The call that waits. */
  ref: string;
}

const isPending = (result: ToolResult) => result.status === 'pending';

/** One customer's chat: the loop around the model and the dispatcher. */
export class Conversation {
  /** All that has happened. A page that opens late, or again, draws all of it. */
  readonly events: PageEvent[] = [];
  private readonly messages: Anthropic.MessageParam[] = [];
  private readonly messageIds = new Set<string>();
  /** For each message that was asked again, the keys of the replies that the history now has. */
  private readonly askedAgain = new Map<string, string[]>();
  private turn: Turn | undefined;
  private paused: Paused | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private queued = 0;
  private hasFailed = false;

  constructor(
    private readonly id: string,
    private readonly customer: User,
    private readonly client: Anthropic,
    private readonly dispatcher: Dispatcher<User>,
  ) {}

  get status() {
    if (this.queued > 0) return 'working';
    if (this.hasFailed) return 'failed';
    return this.paused ? 'paused' : 'ready';
  }

  /** Takes a message, once. The answer follows in `events`. */
  say({ id, text, again = false }: Message): void {
    if (this.messageIds.has(id) && !(again && id === this.turn?.id)) return;
    this.messageIds.add(id);
    this.answerAfter(async () => {
      const view = this.dispatcher.forTurn(id);
      if (this.paused) await this.settle(this.paused, view);
      if (id === this.turn?.id) {
        this.messages.length = this.turn.start;
        this.askedAgain.set(id, []);
      }
      this.turn = { id, start: this.messages.length, view };
      this.messages.push({ role: 'user', content: text });
      this.events.push({ type: 'user', id, text, again });
    }).catch(this.fail);
  }

  /** Records a decision, and carries it out as the customer. Rejects if it is not taken. */
  decide(ref: string, decision: Decision, decider: User): Promise<void> {
    return this.answerAfter(async () => {
      await this.dispatcher.calls.decide(ref, decision, { by: decider.id });
      const { turn, paused } = this;
      if (!turn || !paused) throw new Error(`No reply of ${this.id} waits for ${ref}.`);
      const options = { state: this.customer, onEvent: this.onEvent };
      await this.take(await turn.view.resume(paused.ref, options), paused);
    });
  }

  /** The customer wrote instead of waiting. The open calls are closed, so no later yes runs them. */
  private async settle(paused: Paused, view: Dispatcher<User>): Promise<void> {
    const calls = formats.anthropic.parse(paused.reply);
    await this.take(await view.settle(calls, this.options(paused)), paused);
  }

  /** Asks the model until it has finished, or a call has paused. */
  private async converse({ id, view }: Turn): Promise<void> {
    const { client, messages } = this;
    const tools = view.describe(formats.anthropic);
    for (let round = 0; messages.at(-1)?.role === 'user'; round++) {
      if (round === MAX_ROUNDS) throw new Error(`No answer after ${MAX_ROUNDS} rounds.`);
      const idempotencyKey = randomUUID();
      const events = client.messages.stream({ model: 'script', max_tokens: 4096, tools, messages });
      events.on('text', (delta) => this.events.push({ type: 'model', delta }));

      const results = await view.dispatch(formats.anthropic.stream(events), {
        ...this.options({ idempotencyKey }),
        stopOnError: true,
        // A dropped answer may have made a write that the new one lacks, and so the model knows nothing of.
        unansweredTurns: [...this.askedAgain.keys()],
        turnKeys: [...this.askedAgain].flatMap(([turn, keys]) => (turn === id ? [] : keys)),
      });
      const reply = await events.finalMessage();
      messages.push({ role: 'assistant', content: reply.content });
      this.askedAgain.get(id)?.push(idempotencyKey);
      await this.take(results, { idempotencyKey, reply });
    }
  }

  /** Puts a reply's results into the history or, if one is pending, keeps the reply for later. */
  private async take(results: ToolResult[], reply: Omit<Paused, 'ref'>): Promise<void> {
    const ref = results.find(isPending)?.ref;
    this.paused = ref === undefined ? undefined : { ...reply, ref };
    if (!this.paused && results.length > 0) this.messages.push(...formats.anthropic.reply(results));

    // A result's text is for the model. What became of a pause is told to people from its record.
    for (const { id, ref } of results) {
      const call = ref === undefined ? undefined : await this.dispatcher.calls.get(ref);
      const text = call && outcomeOf(call);
      if (text) this.events.push({ type: 'outcome', id, text });
    }
  }

  private options({ idempotencyKey }: { idempotencyKey: string }) {
    return { idempotencyKey, conversationId: this.id, state: this.customer, onEvent: this.onEvent };
  }

  /**
   * Runs `change` and then lets the model answer, one request at a time, so that the history stays
   * in order. Resolves after `change`, so that no HTTP request waits for the model.
   */
  private answerAfter(change: () => Promise<void>): Promise<void> {
    this.queued++;
    const changed = this.queue.then(change);
    const answer = () => {
      this.hasFailed = false;
      return this.turn && this.converse(this.turn).catch(this.fail);
    };
    // The caller hears of a change that failed.
    this.queue = changed.then(answer, () => {}).finally(() => this.queued--);
    return changed;
  }

  private readonly onEvent = (event: ToolEvent) => this.events.push(event);

  private readonly fail = (error: unknown) => {
    this.hasFailed = true;
    console.error(error);
  };
}

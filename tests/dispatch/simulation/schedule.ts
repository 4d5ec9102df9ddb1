// One seeded story: users, retries, strangers and operators at work, and what must hold throughout.
import assert from 'node:assert/strict';
import { JournalError } from 'toolbind';
import { dice, sleep, World } from './world';

const WRITES = ['pay', 'pay', 'refund', 'refund', 'transfer', 'tip', 'cancel', 'charge', 'book'];
const TOOLS = [...WRITES, 'find', 'print', 'print', 'script', 'script'];
const NEEDS_YES = ['refund', 'transfer'];
const WEEK_MS = 7 * 24 * 3_600_000;

export class Schedule {
  /** Each batch that was sent. A retried turn sends the same tags under new ids and a new key. */
  #batches = [];
  /** Each result that reached a caller. */
  #told = [];
  /** The tags that someone has said yes to. */
  #approved = new Set();
  /** The turns whose writes a later message has sent again. */
  #followedUp = new Set();
  #processes;
  #started = 0;
  failure;

  constructor(seed) {
    this.roll = dice(seed);
    // Rare stories need many calls of one kind, so most schedules have only a few tools.
    this.tools = this.roll.chance(0.3) ? TOOLS : [0, 1].map(() => this.roll.pick(...TOOLS));
    // An application settles on the view of each request, or always on the dispatcher itself.
    this.settlesOnViews = this.roll.chance(0.6);
    this.world = new World(this.roll);
    this.world.onEffect = (effect) => this.#check(() => this.#checkEffect(effect));
    this.#processes = [this.#start(), this.#start(), this.#start()];
  }

  /** `runClock` lets fake time pass until a promise has settled. */
  async play(runClock) {
    const { roll, world } = this;
    for (let count = 4 + roll.below(14); count > 0; count--) {
      this.#act().catch((error) => (this.failure ??= error));
      await runClock(sleep(roll.pick(0, 1, 10, 50, 400, 1_500, 6_000, 12_000)));
    }
    world.trouble = 0;
    await runClock(sleep(40_000));
    for (const process of this.#processes) process.kill();
    await runClock(sleep(11_000));
    const now = Date.now();
    jest.clearAllTimers();
    jest.setSystemTime(now);
    this.#processes = [this.#start()];
    await runClock(this.#cleanUp());
    this.#checkResults();
    this.#checkOrder();
    if (this.failure) throw this.failure;
  }

  #start = () => this.world.startProcess(`p${this.#started++}`);

  #check(check) {
    try {
      check();
    } catch (error) {
      this.failure ??= error;
    }
  }

  async #act() {
    const { roll, world } = this;
    const process = roll.pick(...this.#processes);
    const batch = roll.pick(...this.#batches.slice(-3));
    if (!batch || roll.chance(0.12)) return this.#send(process, this.#newBatch());
    const actions = {
      repeat: () => this.#send(process, batch),
      answer: () => this.#send(process, batch, { decisions: this.#decisionsOn(batch) }),
      retryTurn: () => this.#send(process, batch.turn ? this.#newBatch(batch) : batch),
      resend: () => this.#resend(process, batch),
      settle: () => this.#send(process, batch, {}, 'settle'),
      moveOn: () => this.#moveOn(process, batch),
      loseReply: () => this.#loseReply(process, batch),
      resume: () => this.#send(process, batch, {}, 'resume'),
      intrude: () => this.#intrude(process, batch),
      operate: () => this.#operate(process),
      stall: () => (process.wakesAt = Date.now() + roll.pick(2_000, 6_500, 12_000)),
      crash: () => {
        process.kill();
        this.#processes[this.#processes.indexOf(process)] = this.#start();
      },
    };
    const often = [
      'repeat',
      'answer',
      'answer',
      'retryTurn',
      'resend',
      'moveOn',
      'loseReply',
      'operate',
      'operate',
      'resume',
    ];
    const action = roll.pick(...Object.keys(actions), ...often);
    world.tick(process.name, action, batch.key);
    await actions[action]();
  }

  /** The model of a request that goes on sends again what it was last told did not run. */
  async #resend(process, batch) {
    const told = this.#told.filter((each) => each.batch === batch && each.process === process);
    const last = told.filter(({ request }) => request === told.at(-1).request);
    const refused = last.filter(({ result }) => result.error?.code === 'aborted' && !result.ran);
    const isOwnRequest = last[0]?.method !== 'settle' || (this.settlesOnViews && !last[0].isLater);
    if (!batch.turn || refused.length === 0 || !isOwnRequest || last[0].isAnswered) return;
    last[0].isAnswered = true;
    const again = this.#newBatch({ ...batch, calls: refused.map(({ call }) => call) });
    await this.#send(process, again, {}, 'dispatch', last[0].request);
  }

  /** The user's next message settles a reply, perhaps one that was never dispatched, and asks again. */
  async #moveOn(process, known) {
    if (!known.turn || this.#followedUp.has(known.turn)) return;
    this.#followedUp.add(known.turn);
    const batch = this.roll.chance(0.3) ? this.#newBatch(known) : known;
    const turn = `after ${batch.turn}`;
    const request = process.dispatcher.forTurn(turn);
    const settler = this.settlesOnViews ? request : process.dispatcher;
    const results = await this.#send(process, batch, {}, 'settle', settler);
    const invites = ({ ran, text }) => ran === false && /moved on.*send it again/.test(text);
    const calls = batch.calls.filter((_, at) => invites(results[at]));
    if (calls.length === 0 || results.some(({ retryable }) => retryable)) return;
    await sleep(this.roll.pick(0, 50, 2_000));
    await this.#send(process, this.#newBatch({ ...batch, turn, calls }), {}, 'dispatch', request);
  }

  /** The history has no reply to a message, so the model sends its calls again for the next one. */
  async #loseReply(process, lost) {
    if (!lost.turn || this.#followedUp.has(lost.turn)) return;
    const turn = `instead of ${lost.turn}`;
    this.#followedUp.add(lost.turn).add(turn);
    const unansweredTurns = [lost.turn];
    await this.#send(process, this.#newBatch({ ...lost, turn, unansweredTurns }));
  }

  #newBatch(retried) {
    const { roll } = this;
    const key = `b${this.#batches.length}`;
    const newCall = (_, at) => ({
      name: roll.pick(...this.tools),
      arguments: { tag: `${key}:${at}` },
    });
    const calls = retried?.calls ?? Array.from({ length: 1 + roll.below(3) }, newCall);
    const user = retried?.user ?? roll.pick('ann', 'ann', 'bob');
    const { unansweredTurns } = retried ?? {};
    const batch = {
      ...{ key, user, turn: retried?.turn ?? (roll.chance(0.5) ? `turn ${key}` : undefined) },
      unansweredTurns,
      calls: calls.map((call, at) => ({ ...call, id: `${key}:${at}` })),
      options: {
        idempotencyKey: key,
        conversationId: `chat of ${user}`,
        state: user,
        unansweredTurns,
      },
    };
    this.world.tick('new', key, batch.turn, calls.map(({ name }) => name).join());
    this.#batches.push(batch);
    return batch;
  }

  #recordsOf = (batch) =>
    [...this.world.stored.values()].filter(({ id }) => id.startsWith(`${batch.key}:`));

  /** The record that holds a call's state, which in a retried turn may be an earlier call's. */
  #real(record) {
    return record?.sameAs ? this.#real(this.world.stored.get(record.sameAs)) : record;
  }

  #decisionOn({ name, arguments: { tag } }) {
    const { roll } = this;
    if (name === 'print') return roll.pick({ result: 'printed' }, { result: 'printed' }, false);
    const edit = (isLarge) => ({ arguments: { tag, isLarge } });
    const decision = roll.pick(true, true, true, false, edit(false), edit(true), { answer: 1 });
    if (decision === true || decision.arguments) this.#approved.add(tag);
    return decision;
  }

  /** Decisions on what this batch's callers have been shown, also from a stale page. */
  #decisionsOn(batch) {
    const decisions = {};
    for (const { call, result } of this.#told.filter((told) => told.batch === batch)) {
      const {
        id = call.id,
        tool = call.name,
        arguments: args,
      } = result.approval ?? result.external ?? {};
      if (args) decisions[id] = this.#decisionOn({ name: tool, arguments: args });
    }
    return Object.keys(decisions).length > 0 ? decisions : undefined;
  }

  async #send(process, batch, more = {}, method = 'dispatch', request = undefined) {
    const { roll, world } = this;
    const [first] = this.#recordsOf(batch);
    let view = process.dispatcher;
    const isFiltered = world.trouble > 0 && first && !request && roll.chance(0.1);
    if (isFiltered) {
      const hidden = roll.pick(...batch.calls).name;
      view = view.filter(({ name }) => name !== hidden);
    }
    const isPlain = method === 'settle' && !this.settlesOnViews;
    const isLater = method === 'settle' && !isPlain && (request !== undefined || roll.chance(0.5));
    if (batch.turn && !isPlain) view = view.forTurn(isLater ? 'a later turn' : batch.turn);
    view = request ?? view;
    const controller = new AbortController();
    if (world.trouble > 0 && roll.chance(0.2)) {
      setTimeout(() => controller.abort(), roll.pick(0, 1, 15, 40, 300, 1_000));
    }
    const options = { ...more, signal: controller.signal };
    const sentAt = world.tick(process.name, method, batch.key, more.decisions, { isLater });
    const send = {
      dispatch: () => view.dispatch(batch.calls, { ...batch.options, ...options }),
      resume: () => view.resume(first?.ref ?? '', { ...options, state: batch.user }),
      settle: () =>
        view.settle(batch.calls, {
          ...batch.options,
          ...options,
          turn: batch.turn,
          turnKeys: roll.pick([], undefined),
          repliedAt: Date.now(),
        }),
    };
    const results = await send[method]().catch((error) => {
      const isExpected = method === 'resume' && (isTrouble(error) || !first);
      if (!isExpected) throw error;
    });
    await process.awake();
    if (!results) return undefined;
    assert.deepEqual(
      results.map(({ id }) => id),
      batch.calls.map(({ id }) => id),
    );
    for (const [at, result] of results.entries()) {
      const { id, status, ran, retryable, text } = result;
      world.tick(process.name, 'tells', id, { status, ran, retryable }, text);
      this.#told.push({
        batch,
        call: batch.calls[at],
        result,
        sentAt,
        method,
        isLater,
        isFiltered,
        process,
        request: view,
      });
    }
    return results;
  }

  async #intrude({ dispatcher }, batch) {
    const [first] = this.#recordsOf(batch);
    if (!first) return;
    const decisions = this.roll.pick(undefined, { [first.id]: true }, { [first.id]: false });
    const options = { state: 'eve', decisions };
    const attempt = this.roll.pick(
      () => dispatcher.dispatch(batch.calls, { ...batch.options, ...options }),
      () => dispatcher.resume(first.ref, options),
      () => dispatcher.settle(batch.calls, { ...batch.options, state: 'eve' }),
    );
    const results = await attempt().catch((error) => {
      if (error.code === 'not_owner' || isTrouble(error)) return [];
      throw error;
    });
    for (const result of results.filter(({ name }) => name !== 'find')) {
      assert.ok(result.retryable && !result.ref, `A stranger was told: ${result.text}`);
    }
  }

  /** An operator lists, decides what is pending, and resolves what can be found out. */
  async #operate(process) {
    const { world } = this;
    const { calls: door } = process.dispatcher;
    const quietly = (asked) =>
      asked.catch((error) => {
        if (!isTrouble(error) && !(error instanceof JournalError)) throw error;
      });
    const askedAt = world.tick(process.name, 'lists');
    for (const call of (await quietly(door.list()))?.calls ?? []) {
      const { ref, name, status } = call;
      const { key } = world.stored.get(ref);
      const effect = world.effectOf(key);
      if (WRITES.includes(name)) {
        const isUnstarted = !['running', 'unknown', 'done'].includes(status);
        assert.ok(!(isUnstarted && effect?.at < askedAt), `${call.id} ran, but is ${status}`);
        assert.ok(status !== 'done' || effect, `${call.id} is done, but did not run`);
      }
      if (call.expiresAt && this.roll.chance(0.7)) {
        await quietly(door.decide(ref, this.#decisionOn(call), { by: 'boss' }));
      }
      if (status === 'unknown') await quietly(this.#resolve(door, call));
    }
  }

  /** An honest operator says "not run" only of a method that can no longer take effect. */
  async #resolve(door, { ref, name }) {
    const { world } = this;
    const { key } = world.stored.get(ref);
    if (world.effectOf(key)) return door.resolve(ref, { ran: true, result: 'Found.' });
    const mayStillRun = world.entries.get(key)?.atWork.size > 0 || world.trouble > 0;
    const isSettledOtherwise = ['script', 'book', 'charge'].includes(name) && world.trouble > 0;
    if (!mayStillRun && !isSettledOtherwise) return door.resolve(ref, { ran: false });
  }

  /** With every old process gone, each call is brought to its end, and the list must say so. */
  async #cleanUp() {
    const { roll, world } = this;
    const [process] = this.#processes;
    const { calls: door } = process.dispatcher;
    const list = async (query) => (await door.list({ limit: 1_000, ...query })).calls;
    const unknown = await list({ status: 'unknown' });
    assert.ok(!unknown.some(({ name }) => name === 'book'), 'A transactional call is unknown.');
    assert.deepEqual(await list({ status: 'running' }), []);

    const settleAll = async () => {
      for (const batch of this.#batches) {
        const results = await this.#send(process, batch, {}, 'settle');
        assert.ok(!results.some(({ status, retryable }) => status === 'pending' || retryable));
      }
    };
    if (roll.chance(0.5)) await settleAll();
    else jest.setSystemTime(Date.now() + 2 * WEEK_MS);
    for (const call of await list({ status: 'unknown' })) {
      // A repeat goes on with a script that has made a step. Of any other, nothing is known.
      const hasSteps = [...world.stored.values()].some(({ id }) => id.startsWith(`${call.id}/`));
      if (!hasSteps) await this.#resolve(door, call);
    }
    await settleAll();

    const open = (await list()).filter(({ status }) => !['done', 'not_run'].includes(status));
    assert.deepEqual(
      open.filter(({ parent }) => !parent),
      [],
    );

    const summary = ({ id, principal, conversationId }, status) =>
      [id, principal, conversationId, status].join(' | ');
    const model = this.#batches.flatMap((batch) =>
      this.#recordsOf(batch)
        .filter(({ name, sameAs }) => WRITES.includes(name) && !sameAs)
        .map(({ id, key }) => {
          const owner = { id, principal: batch.user, conversationId: batch.options.conversationId };
          return summary(owner, world.effectOf(key) ? 'done' : 'not_run');
        }),
    );
    const listed = (await list()).filter(({ name }) => WRITES.includes(name));
    assert.deepEqual(listed.map((call) => summary(call, call.status)).sort(), model.sort());
  }

  #checkEffect({ name, tag, key, user, isLarge }) {
    const { effects, stored, entries } = this.world;
    const all = [...stored.values()];
    const record = all.find((each) => each.key === key);
    assert.ok(record, `${tag} ran without a record`);
    assert.ok(!effects.some((effect) => effect.tag === tag), `${tag} ran twice`);
    assert.ok(
      ['book', 'charge'].includes(name) || entries.get(key).count === 1,
      `${tag} was entered twice`,
    );
    assert.ok(
      name !== 'cancel' || !effects.some((effect) => effect.name === name),
      'once ran twice',
    );
    assert.ok(!NEEDS_YES.includes(name) || this.#approved.has(tag), `${tag} ran undecided`);
    assert.ok(!isLarge, `${tag} ran with arguments that authorize refuses`);
    const batch = this.#batches.find(({ key }) => tag.startsWith(`${key}:`));
    assert.equal(user, batch.user, `${tag} ran as someone else`);

    const batchOf = ({ ref }) => ref.split('.')[0];
    for (const other of record.inTurn ? [] : all) {
      const isBefore = batchOf(other) === batchOf(record) && other.path < record.path;
      const isOver = ['done', 'not_run'].includes(other.status);
      assert.ok(!isBefore || !WRITES.includes(other.name) || isOver, `${tag} passed ${other.id}`);
    }

    // What the model was told to try again, before this batch came, can no longer run after it.
    const { addedAt } = stored.get(batchOf(record));
    for (const other of all) {
      if (!other.isRetryable || other.status !== 'waiting' || other.changedAt > addedAt) continue;
      if (other.conversationId !== record.conversationId || other.path.includes('.')) continue;
      const before = all.filter(
        (each) => batchOf(each) === batchOf(other) && each.path < other.path,
      );
      const isBehindPause = before.some(({ shown, status }) => shown || status === 'pending');
      const isBehindThis = before.some(({ sameAs }) => sameAs === record.ref);
      assert.ok(
        isBehindPause || isBehindThis || other.sameAs,
        `${tag} has not overtaken ${other.id}`,
      );
    }
  }

  /** What a result says stays true. */
  #checkResults() {
    const { stored, effects } = this.world;
    for (const { call, result, sentAt, batch, method, isLater, isFiltered } of this.#told) {
      if (call.name === 'find' || call.name === 'print') continue;
      const own = this.#recordsOf(batch).find(({ id }) => id === call.id);
      // `settle` answers a call that was overtaken, or has expired, by what its turn did in its place.
      const isReplaced =
        method === 'settle' && this.#real(own)?.status === 'not_run' && result.ran !== false;
      const isSibling = (each) =>
        each.arguments === own.arguments && each.run && each.status !== 'not_run';
      const record = (isReplaced && [...stored.values()].find(isSibling)) || this.#real(own);
      const isPart = ({ ref, path }) =>
        ref.split('.')[0] === record.ref.split('.')[0] && `${path}.`.startsWith(`${record.path}.`);
      const keys = record ? [...stored.values()].filter(isPart).map(({ key }) => key) : [];
      const [effect] = effects.filter(({ key }) => keys.includes(key));
      const { ran, retryable, status, text } = result;
      const isFinal = !retryable && status !== 'pending';
      // What `settle` closes, no other request of the turn has run, or will once the user has moved on.
      if (
        method === 'settle' &&
        result.text.includes('conversation moved on') &&
        own?.changedAt > sentAt &&
        (own.inTurn || !isFiltered)
      ) {
        const turnOf = ({ key }) => {
          const { id } = [...stored.values()].find((each) => each.key === key);
          return this.#batches.find((each) => id.startsWith(`${each.key}:`)).turn;
        };
        const sibling = effects.find(
          (each) => each.tag === call.arguments.tag && turnOf(each) === batch.turn,
        );
        assert.ok(
          !(sibling?.at < sentAt) && !(sibling && isLater),
          `${call.id} was settled, but ran`,
        );
      }
      if (ran === false && isFinal) assert.ok(!effect, `${call.id} ran, but was told: ${text}`);
      // In a retried turn, a request that cannot start its call may not know of the earlier one.
      else if (ran === false && own === record && call.name !== 'script') {
        assert.ok(!(effect?.at < sentAt), `${call.id} had run, but was told: ${text}`);
      } else if (ran === true && call.name !== 'script') {
        assert.ok(effect, `${call.id} did not run, but was told: ${text}`);
      }
    }
  }

  /** No write of a batch takes effect before one that precedes it. */
  #checkOrder() {
    const { effectOf } = this.world;
    for (const batch of this.#batches) {
      const records = this.#recordsOf(batch);
      for (const later of records) {
        const laterAt = !later.sameAs && effectOf(later.key)?.at;
        for (const earlier of laterAt ? records.filter(({ path }) => path < later.path) : []) {
          const earlierAt = effectOf(this.#real(earlier).key)?.at;
          assert.ok(!(earlierAt > laterAt), `${later.id} ran before ${earlier.id}`);
        }
      }
    }
  }
}

/** The operator's door and `resume` reject when the store does. */
const isTrouble = (error) => /was lost\.$|did not answer within/.test(error.message);

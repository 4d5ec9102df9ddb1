// What generated scripts work on, in the tests' process and in one that is killed.
const { setImmediate: tick } = require('node:timers/promises');
const { defineTool, Dispatcher, ToolError, ToolRegistry } = require('toolbind');
const { withCode } = require('toolbind/code');

const input = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };

/** The approver's rule. */
const approves = ({ n }) => n % 3 !== 0;

/**
 * Tools that keep each account's history in `lists`, which has Redis's `rpush` and `lrange`.
 * `state` has the account's name, and `during`, which every tool awaits halfway.
 */
function accounts(lists, options) {
  const write =
    (name) =>
    async ({ n }, { state, callId }) => {
      await lists.rpush(state.account, `${name} ${n} ${callId}`);
      await state.during('write');
      await lists.rpush(state.account, 'end');
      if (n % 5 === 0) throw new ToolError(`${n} bounced.`);
      return n + 1;
    };
  async function count({ n }, { state }) {
    await state.during('read');
    return n + (await lists.lrange(state.account, 0, -1)).length;
  }
  const tool = (name, more) =>
    defineTool({ name, description: 'Works on an account.', input, ...more });
  const registry = ToolRegistry.of(
    tool('count', { parallel: true, run: count }),
    tool('add', { run: write('add') }),
    tool('pay', { approval: true, run: write('pay') }),
  );
  const principal = ({ account }) => account;
  return withCode(new Dispatcher({ registry, principal, ...options }), { maxComputeMs: 60_000 });
}

/** Lets each call take another number of turns, so that no two attempts have the same timing. */
const jitter = (seed) => async () => {
  for (let turns = (seed = (seed * 31 + 7) % 101) % 9; turns > 0; turns--) await tick();
};

/** Takes a script through its pauses. Each resume is sent `copies` times at once, after a stale one. */
async function drive(view, code, state, copies) {
  const calls = [{ id: 's', name: 'run_code', arguments: { code } }];
  const attempt = async (decisions) =>
    (await view.dispatch(calls, { state, idempotencyKey: state.account, decisions }))[0];
  for (let decisions, stale; ;) {
    if (stale) await attempt(stale);
    const results = await Promise.all(Array.from({ length: copies }, () => attempt(decisions)));
    const { approval } = results[0];
    if (!approval) return results;
    stale = decisions;
    decisions = { [approval.id]: approves(approval.arguments) };
  }
}

module.exports = { accounts, approves, drive, jitter };

import { Exclude, Transform } from 'class-transformer';
import { IsInt, IsString } from 'class-validator';
import { Dispatcher, formats, Param, Tool, ToolRegistry } from 'toolbind';
import { callsTo, gate, outcomes, shop } from './journal/shop';

const key = { idempotencyKey: 'turn-1' };

describe('a call that needs approval', () => {
  it('is denied when there is neither a callback nor a key, and the batch goes on', async () => {
    const { dispatch, ran } = shop();
    expect(outcomes(await dispatch(callsTo('refund', 'mail')))).toEqual(['denied', 'ok']);
    expect(ran).toEqual(['mail']);
  });

  it.each([
    [true, ['ok', 'ok']],
    [false, ['denied', 'ok']],
    [undefined, ['pending', 'pending']],
    ['yes', ['denied', 'ok']],
    [null, ['denied', 'ok']],
  ])('gives, when approve answers %p, %p', async (answer, expected) => {
    const { dispatch } = shop({ approve: async () => answer });
    expect(outcomes(await dispatch(callsTo('refund', 'mail'), key))).toEqual(expected);
  });

  it('is validated before anyone is asked', async () => {
    const [approval, approve] = [jest.fn(() => true), jest.fn(() => true)];
    const { dispatch } = shop({ approval, approve });
    const calls = [0, '70'].map((cents) => ({ name: 'refund', arguments: { cents } }));
    expect(outcomes(await dispatch(calls, { state: 'ann' }))).toEqual(['invalid_arguments', 'ok']);
    const context = expect.objectContaining({ state: 'ann' });
    expect(approval.mock.calls).toEqual([[{ cents: 70 }, context]]);
    expect(approve.mock.calls).toEqual([
      [expect.objectContaining({ arguments: { cents: 70 } }), context],
    ]);
  });

  it('runs unasked when its predicate does not hold', async () => {
    const { dispatch } = shop({ approval: async ({ cents }) => cents > 500 });
    expect(outcomes(await dispatch(callsTo('refund')))).toEqual(['ok']);
  });

  it.each(['approval', 'approve'])('does not run when %s throws', async (option) => {
    const error = new Error('policy service is down');
    const { dispatch, ran, errors } = shop({ [option]: () => Promise.reject(error) });
    const [result] = await dispatch(callsTo('refund'), key);
    expect(result.error.code).toBe('internal_error');
    expect([ran, errors]).toEqual([[], [error]]);
  });

  it('stops waiting for a person on abort, and can be asked again', async () => {
    const [person, controller] = [gate(), new AbortController()];
    const approve = jest.fn(() => true).mockImplementationOnce(person.body);
    const { dispatch, ran } = shop({ approve });
    const calls = callsTo('refund', 'mail');
    const first = dispatch(calls, { ...key, signal: controller.signal });
    const context = await person.entered;
    controller.abort();
    expect(outcomes(await first)).toEqual(['aborted', 'aborted']);
    person.open(true);
    expect([context.signal.aborted, ran]).toEqual([true, []]);
    expect(outcomes(await dispatch(calls, key))).toEqual(['ok', 'ok']);
  });

  it('holds every later call, reads included, and says which ones need a decision', async () => {
    const { dispatch, ran } = shop();
    const results = await dispatch(callsTo('note', 'refund', 'find', 'nothing', 'audit'), key);
    expect(outcomes(results)).toEqual(['ok', 'pending', 'pending', 'pending', 'pending']);
    expect(results.filter((result) => result.approval).map(({ id }) => id)).toEqual([
      'refund',
      'audit',
    ]);
    expect(ran).toEqual(['note']);
  });

  it('is held when it comes first in a stream, even if it is Parallel', async () => {
    const { dispatch, ran } = shop();
    async function* stream() {
      yield* callsTo('audit', 'find');
    }
    expect(outcomes(await dispatch(stream(), key))).toEqual(['pending', 'pending']);
    expect(ran).toEqual([]);
    await dispatch(stream(), { ...key, decisions: { audit: true } });
    expect(ran).toEqual(['audit', 'find']);
  });

  it('makes respond throw rather than write a reply around it', async () => {
    const reply = '<invoke><tool_name>refund</tool_name></invoke>';
    await expect(shop().dispatcher.respond(formats.xml, reply, key)).rejects.toThrow(
      'refund is waiting for approval',
    );
  });

  it('shows as plain JSON exactly the values that the tool will get', async () => {
    class Iban {
      #text;
      static fromString(text) {
        return Object.assign(new Iban(), { text });
      }
      set text(text) {
        this.#text = text;
      }
      toString() {
        return this.#text;
      }
    }
    class Transfer {
      @Transform(({ value }) => value * 100) @IsInt() amount: number;
      @Exclude({ toPlainOnly: true }) @IsString() reference: string;
    }
    class Bank {
      @Tool({ description: 'Transfers money.', approval: true })
      transfer(
        @Param('transfer') _transfer: Transfer,
        @Param('to', { type: Iban }) _to,
        @Param('on') _on: Date,
        @Param('serial', { type: 'u64' }) _serial,
      ) {}
    }
    const text =
      '{"transfer":{"amount":12,"reference":"rent"},"to":"DE02","on":"2026-03-01T00:00:00Z",' +
      '"serial":18446744073709551615}';
    const dispatcher = new Dispatcher({ registry: ToolRegistry.of(Bank) });
    const [result] = await dispatcher.dispatch([{ name: 'transfer', arguments: text }], key);
    expect(result.approval).toEqual({
      description: 'Transfers money.',
      arguments: {
        transfer: { amount: 1200, reference: 'rent' },
        to: 'DE02',
        on: '2026-03-01T00:00:00.000Z',
        serial: '18446744073709551615',
      },
    });
  });
});

describe('decisions', () => {
  it('release calls in order, in one resume or several', async () => {
    const { dispatch, ran } = shop();
    const calls = callsTo('refund', 'note', 'audit', 'mail');
    const resume = async (decisions) => outcomes(await dispatch(calls, { ...key, decisions }));
    await dispatch(calls, key);
    expect(await resume({ audit: true })).toEqual(['pending', 'pending', 'pending', 'pending']);
    expect(await resume({ refund: true })).toEqual(['ok', 'ok', 'pending', 'pending']);
    expect(await resume({ audit: false })).toEqual(['ok', 'ok', 'denied', 'ok']);
    expect(ran).toEqual(['refund', 'note', 'mail']);
  });

  it('are needed for a held call even if its predicate no longer holds', async () => {
    const { dispatch, ran } = shop({ approval: (_args, { state }) => state !== 'admin' });
    await dispatch(callsTo('refund'), key);
    const again = await dispatch(callsTo('refund'), { ...key, state: 'admin' });
    expect([outcomes(again), ran]).toEqual([['pending'], []]);
  });

  it('reach calls without ids by the ids of their results', async () => {
    const { dispatch } = shop();
    const calls = [{ name: 'refund' }, { name: 'refund' }];
    const [first, second] = await dispatch(calls, key);
    const decisions = { [first.id]: false, [second.id]: true };
    expect(outcomes(await dispatch(calls, { ...key, decisions }))).toEqual(['denied', 'ok']);
  });

  it('never release two calls that share an id', async () => {
    const { dispatch, ran } = shop();
    const calls = callsTo('audit', 'refund', 'refund');
    await dispatch(calls, key);
    const results = await dispatch(calls, { ...key, decisions: { audit: true, refund: true } });
    expect(outcomes(results)).toEqual(['ok', 'malformed_call', 'malformed_call']);
    expect(ran).toEqual(['audit']);
  });

  it('are not found on Object.prototype', async () => {
    const { dispatch } = shop();
    const calls = [{ id: 'constructor', name: 'refund' }];
    await dispatch(calls, key);
    expect(outcomes(await dispatch(calls, { ...key, decisions: {} }))).toEqual(['pending']);
  });

  it.each([
    [{ decisions: { refund: true } }, 'decisions need the idempotencyKey'],
    [{ ...key, decisions: { refund: 'false' } }, 'must be true or false'],
    [{ ...key, decisions: { refnud: true } }, 'decisions names "refnud"'],
    [{ idempotencyKey: 'other', decisions: { refund: true } }, 'no paused batch'],
    [{ ...key, conversationId: 'other', decisions: { refund: true } }, 'no paused batch'],
    [{ idempotencyKey: '' }, 'not empty'],
  ])('throw for %j', async (options, message) => {
    const { dispatch, ran } = shop();
    await dispatch(callsTo('refund'), key);
    await expect(dispatch(callsTo('refund'), options)).rejects.toThrow(message);
    expect(ran).toEqual([]);
  });
});

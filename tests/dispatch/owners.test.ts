import { callsTo, outcomes, shop } from './journal/shop';

const principal = (user) => user.id;
const [ann, bob] = [{ id: 'ann' }, { id: 'bob' }];
const as = (state, more) => ({ idempotencyKey: 'k', state, ...more });
const NOT_OWNER = { name: 'JournalError', code: 'not_owner' };

function shopOfUsers(options) {
  const users = [];
  const does = { refund: (_args, context) => users.push([context.state, context.principal]) };
  return { users, ...shop({ principal, does, ...options }) };
}

it("gives nobody another's result", async () => {
  const { dispatch, dispatcher, ran } = shopOfUsers();
  const [{ ref }] = await dispatch(callsTo('note'), as(ann));
  await expect(dispatch(callsTo('note'), as(bob))).rejects.toMatchObject(NOT_OWNER);
  await expect(dispatcher.resume(ref, { state: bob })).rejects.toMatchObject(NOT_OWNER);
  await expect(dispatcher.settle(callsTo('note'), as(bob))).rejects.toMatchObject(NOT_OWNER);
  await expect(dispatcher.inspect(callsTo('note')[0], as(bob))).rejects.toMatchObject(NOT_OWNER);
  expect(ran).toEqual(['note']);
});

it('does not tell another whether they have guessed the calls', async () => {
  const { dispatch } = shopOfUsers();
  await dispatch(callsTo('note'), as(ann));
  await expect(dispatch(callsTo('mail'), as(bob))).rejects.toMatchObject(NOT_OWNER);
  await expect(dispatch(callsTo('mail'), as(ann))).rejects.toMatchObject({ code: 'key_reused' });
});

it.each([true, false])("takes no %p from a manager's own state", async (refund) => {
  const { dispatch, dispatcher, users } = shopOfUsers();
  const [{ ref }] = await dispatch(callsTo('refund'), as(ann));
  const resumed = dispatch(callsTo('refund'), as(bob, { decisions: { refund } }));
  await expect(resumed).rejects.toMatchObject(NOT_OWNER);

  await dispatcher.calls.decide(ref, true, { by: 'bob' });
  await expect(dispatcher.resume(ref, { state: bob })).rejects.toMatchObject(NOT_OWNER);
  await dispatcher.resume(ref, { state: ann });
  expect(users).toEqual([[ann, 'ann']]);
});

describe('without a principal', () => {
  const identities = [
    ['a state', (dispatcher, options) => [dispatcher, { ...options, state: ann }]],
    ["a dispatch's resolve", (dispatcher, options) => [dispatcher, { ...options, resolve() {} }]],
    ["a view's resolve", (dispatcher, options) => [dispatcher.with({ resolve() {} }), options]],
  ];

  it.each(identities)('%s is refused before anything runs under a key', async (_, identify) => {
    const { dispatcher, ran } = shop({ principal: undefined });
    const [view, options] = identify(dispatcher, { idempotencyKey: 'k' });
    await expect(view.dispatch(callsTo('find', 'note'), options)).rejects.toThrow('principal:');
    expect(ran).toEqual([]);
  });

  it('whatever stores nothing still runs', async () => {
    const { dispatch, ran } = shop({ principal: undefined });
    await dispatch(callsTo('note'), { state: ann });
    await dispatch(callsTo('find'), as(ann));
    await dispatch(callsTo('mail'), { idempotencyKey: 'of nobody' });
    expect(ran).toEqual(['note', 'find', 'mail']);
  });
});

it.each([undefined, null, '', NaN, {}])('refuses a principal of %p', async (id) => {
  const { dispatch, ran } = shopOfUsers();
  await expect(dispatch(callsTo('note'), as({ id }))).rejects.toThrow('"principal" must give');
  expect(ran).toEqual([]);
});

it('names the state that a resume lacks', async () => {
  const { dispatch, dispatcher } = shopOfUsers();
  const [{ ref }] = await dispatch(callsTo('refund'), as(ann));
  await expect(dispatcher.resume(ref)).rejects.toThrow('Pass the `state`');
});

it('takes 7 and "7" for one principal', async () => {
  const { dispatch, ran } = shopOfUsers();
  for (const id of [7, '7', 7n])
    expect(outcomes(await dispatch(callsTo('note'), as({ id })))).toEqual(['ok']);
  expect(ran).toEqual(['note']);
});

it('names the owner and the record in events', async () => {
  const events = [];
  const { dispatch } = shopOfUsers({ onEvent: (event) => events.push(event) });
  const [{ ref }] = await dispatch(callsTo('note'), as(ann, { conversationId: 'chat' }));
  expect(events.at(-1)).toMatchObject({ ref, principal: 'ann', conversationId: 'chat' });
  expect(Date.parse(events.at(-1).at)).toBeGreaterThan(0);
});

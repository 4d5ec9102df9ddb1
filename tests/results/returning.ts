import { formats, MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import { withPaging } from 'toolbind/paging';
import { ABOUT, dispatcherOf } from '../support/tools';

const CALLS = [{ id: 'call_1', name: 'give' }];

const giving = (value, options) =>
  dispatcherOf(
    ToolRegistry.of().register(new ToolInfo('give', ABOUT), () => value),
    options,
  );

/** The result of a tool that returns `value`. */
export const resultOf = async (value, options = {}) =>
  (await giving(value, options).dispatch(CALLS))[0];

/** What the model reads. Fails unless the result is ok. */
export async function textOf(value, options = {}) {
  const errors = [];
  const result = await resultOf(value, { onError: (error) => errors.push(error), ...options });
  if (result.status !== 'ok') throw errors[0] ?? new Error(result.text);
  return result.text;
}

export const jsonOf = async (value) => JSON.parse(await textOf(value));

/** What `onError` is told about a value that cannot be written down. */
export async function problemWith(value) {
  const onError = jest.fn();
  expect(await resultOf(value, { onError })).toMatchObject({
    error: { code: 'internal_error', message: expect.stringMatching(/^The tool ran, but/) },
  });
  return onError.mock.calls[0][0].message;
}

export const repliesTo = (result) =>
  Object.values(formats).map((format) => JSON.stringify(format.reply([result])));

/** All that leaves the process for `value`: each format's reply, and what the journal gives back. */
export async function everythingSentFor(value) {
  const dispatcher = giving(value, { onError() {} });
  const dispatch = async () => (await dispatcher.dispatch(CALLS, { idempotencyKey: 'once' }))[0];
  const [first, recorded] = [await dispatch(), await dispatch()];
  return [...repliesTo(first), JSON.stringify(recorded)];
}

/** `value` has this JSON alone, in a list and nested, and no `SECRET` in it goes anywhere. */
export async function expectEverywhere(value, json) {
  const nested = { page: { items: new Map([['first', [value]]]) } };
  expect(await jsonOf(value)).toEqual(json);
  expect(await jsonOf([value, value])).toEqual([json, json]);
  expect(await jsonOf(nested)).toEqual({ page: { items: { first: [json] } } });
  for (const returned of [value, [value], nested]) {
    expect((await everythingSentFor(returned)).join()).not.toMatch('SECRET');
  }
}

/** The other ways out for `value`: events, all that is kept for pages, and the step that a script gets. */
export async function everythingElseFor(value) {
  const seen = [];
  const journal = new MemoryJournal();
  const add = journal.add.bind(journal);
  journal.add = (entries) => (seen.push(entries), add(entries));
  const registry = ToolRegistry.of()
    .register(new ToolInfo('give', ABOUT), () => value)
    .register(new ToolInfo('long', ABOUT), () => [value, 'x'.repeat(1000)])
    .register(
      new ToolInfo('script', ABOUT),
      async (_, { step }) => (await step('1', { name: 'give' })).text,
    );
  const options = { journal, onError() {}, onEvent: (event) => seen.push(event) };
  const view = withPaging(dispatcherOf(registry, options), { pageChars: 1000 });
  const results = await view.dispatch([{ name: 'long' }, { name: 'script' }]);
  return JSON.stringify([seen, results.map(({ text }) => text)]);
}

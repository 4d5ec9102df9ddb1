import { defineTool } from 'toolbind';
import { withPaging } from 'toolbind/paging';
import { ABOUT, dispatcherOf } from '../../support/tools';

export const orders = (count) =>
  Array.from({ length: count }, (_, n) => ({
    id: `A-${n}`,
    status: ['late', 'paid', 'open'][n % 3],
    cents: 1000 + n,
    customer: { id: n % 100, email: `user${n % 100}@example.com` },
    lines: [{ sku: 'mug' }, { sku: `tea-${n % 50}` }],
    ...(n % 2 === 0 && { note: 'Ring twice.' }),
  }));

/** A paged view whose tool `list` gives `value`. `then` makes another view of that one. */
export function paging(value, { tool, dispatcher, then = (view) => view, ...options } = {}) {
  const run = jest.fn(() => value);
  const list = defineTool({ name: 'list', description: ABOUT, run, ...tool });
  const view = then(withPaging(dispatcherOf(list, dispatcher), options));
  const call = async (name, args, settings) =>
    (await view.dispatch([{ name, arguments: args }], settings))[0];

  /** Calls the tool, and gives the means to read its result. */
  async function open() {
    const { handle } = JSON.parse((await call('list')).text);
    return async (request) => {
      const { status, text } = await call('read_result', { handle, ...request });
      if (status !== 'ok') throw new Error(text);
      return JSON.parse(text);
    };
  }
  return { view, run, call, open };
}

/** The value at `path`, from all its pages, and from the pages of each item that was cut. `like` gives its kind. */
export async function readAll(read, path, pageChars, like = []) {
  const items = [];
  for (let offset = 0; offset !== undefined;) {
    const page = await read({ path, offset });
    expect(JSON.stringify(page).length).toBeLessThanOrEqual(pageChars);
    items.push(...page.items);
    offset = page.next;
  }
  if (typeof like === 'string') return items.join('');
  const entries = [];
  for (const [at, item] of items.entries()) {
    const [key, value] = Array.isArray(like) ? [at, item] : [item.key, item.value];
    const isCut = JSON.stringify(value).includes('[…');
    const inner = `${path}[${JSON.stringify(key)}]`;
    entries.push([key, isCut ? await readAll(read, inner, pageChars, like[key]) : value]);
  }
  return Array.isArray(like) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

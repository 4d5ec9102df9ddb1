import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';

const parameters = {
  type: 'object',
  properties: { cents: { type: 'integer', minimum: 1 }, note: { type: 'string' } },
};

/** A dispatcher whose tools log their runs. `does` gives a tool another body. */
export function shop({ does = {}, approval = true, ...options } = {}) {
  const [ran, errors] = [[], []];
  const registry = ToolRegistry.of();
  const add = (name, mode, toolOptions) =>
    registry.register(
      new ToolInfo(name, `The shop's ${name} tool.`, parameters).withExecutionMode(mode),
      (args, context) => {
        ran.push(name);
        return does[name] ? does[name](args, context) : `${name} done`;
      },
      toolOptions,
    );
  add('find', ExecutionMode.Parallel);
  add('audit', ExecutionMode.Parallel, { approval: true });
  add('note', ExecutionMode.Sequential);
  add('mail', ExecutionMode.Sequential);
  add('refund', ExecutionMode.Sequential, { approval });
  const onError = (error) => errors.push(error);
  const dispatcher = new Dispatcher({ registry, onError, principal: () => 'ann', ...options });
  return { ran, errors, dispatcher, dispatch: (...args) => dispatcher.dispatch(...args) };
}

/** One call of each tool, with the tool's name as its id. */
export const callsTo = (...names) =>
  names.map((name) => ({ id: name, name, arguments: { cents: 500 } }));

export const outcomes = (results) => results.map(({ status, error }) => error?.code ?? status);

/** A tool body that ends when the test says so. `entered` gives its context. */
export function gate() {
  let enter, open;
  const entered = new Promise((resolve) => (enter = resolve));
  const opened = new Promise((resolve) => (open = resolve));
  return { entered, open, body: (_args, context) => (enter(context), opened) };
}

/** `journal` as one process reaches it: each operation passes through `link`. */
export const through = (journal, link) =>
  Object.fromEntries(
    ['add', 'replace', 'get', 'read', 'list', 'renew', 'remembersSince'].map((method) => [
      method,
      (...args) => link(method, () => journal[method](...args), ...args),
    ]),
  );

import { Dispatcher, ExecutionMode, Param, Tool, ToolInfo, ToolRegistry } from 'toolbind';

export const ABOUT = 'A tool that a test declares.';

export const dispatcherOf = (provider, options = {}) =>
  new Dispatcher({ registry: ToolRegistry.of(provider), ...options });

/** One tool of a dispatcher, to call directly. */
function handle(dispatcher) {
  const [info] = dispatcher.registry.toolInfos();
  const call = async (args) =>
    (await dispatcher.dispatch([{ name: info.name, arguments: args }]))[0];
  return {
    dispatcher,
    schema: info.parameters,
    call,
    /** What the tool was given. Fails if the call was refused. */
    async accepts(args) {
      const result = await call(args);
      if (result.status !== 'ok') throw new Error(`Refused: ${result.text}`);
      return result.value;
    },
    /** What the model reads. Fails unless the call got this error. */
    async refuses(args, code = 'invalid_arguments') {
      const result = await call(args);
      expect(result).toMatchObject({ status: 'error', error: { code } });
      return result.text;
    },
  };
}

/** A decorated tool that returns its one argument, declared with these arguments to `@Param`. */
export function echoTool(paramArguments, options = {}) {
  class Echo {
    echo(value) {
      return value;
    }
  }
  Param(...paramArguments)(Echo.prototype, 'echo', 0);
  Tool(ABOUT)(Echo.prototype, 'echo', undefined);
  return handle(dispatcherOf(Echo, options));
}

export const dtoTool = (type, options = {}) => echoTool([{ type, ...options }]);

/** A tool with one parameter, `x`. */
export const paramTool = (options) => echoTool(['x', options]);

/** A tool from plain JSON Schema that returns its arguments. */
export function schemaTool(schema, options = {}) {
  const info = new ToolInfo('echo', ABOUT, { type: 'object', ...schema });
  return handle(
    dispatcherOf(
      ToolRegistry.of().register(info, (args) => args),
      options,
    ),
  );
}

/** Lets everything happen that needs no timer and no further step by the test. */
export const settle = () =>
  new Promise((resolve) => jest.requireActual('node:timers').setImmediate(resolve));

/** Tools `read` (Parallel) and `write`, whose calls end when the test says so. */
export function gatedTools(options = {}) {
  const running = new Map();
  const started = [];
  const handler = ({ n }, context) =>
    new Promise((resolve, reject) => {
      started.push(n);
      running.set(n, { resolve, reject, context });
    });
  const registry = ToolRegistry.of()
    .register(new ToolInfo('read', ABOUT).withExecutionMode(ExecutionMode.Parallel), handler)
    .register(new ToolInfo('write', ABOUT), handler);
  return {
    dispatcher: new Dispatcher({ registry, ...options }),
    started,
    running,
    async end(...names) {
      await settle();
      for (const n of names) {
        running.get(n).resolve(n);
        running.delete(n);
      }
      await settle();
    },
  };
}

export const read = (n) => ({ name: 'read', arguments: { n } });
export const write = (n) => ({ name: 'write', arguments: { n } });

/** Each result's error code, or its status. */
export const outcomes = (results) => results.map((result) => result.error?.code ?? result.status);

import { Dispatcher, ToolRegistry } from 'toolbind';

/** The tools of some classes, as a test looks at them. */
export function toolsOf(...classes) {
  const registry = ToolRegistry.of(...classes);
  const call = async (name, args) =>
    (await new Dispatcher({ registry }).dispatch([{ name, arguments: args }], { state: 'Ada' }))[0];
  return {
    info: (name) => registry.get(name),
    properties: (name) => registry.get(name).parameters.properties,
    async value(name, args) {
      const result = await call(name, args);
      if (result.status !== 'ok') throw new Error(result.text);
      return result.value;
    },
    async refusal(name, args) {
      const result = await call(name, args);
      expect(result).toMatchObject({ error: { code: 'invalid_arguments' } });
      return result.text;
    },
  };
}

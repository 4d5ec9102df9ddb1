import { Dispatcher, registry, Tool, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT } from '../support/tools';

/** Loads a class of this name into the global registry. Its one tool gives `answer`. */
function load(className, toolName, answer) {
  class Service {
    @Tool({ name: toolName, description: ABOUT }) get() {
      return answer;
    }
  }
  Object.defineProperty(Service, 'name', { value: className });
  return Service;
}

const dispatcher = new Dispatcher();
const textOf = async (name) => (await dispatcher.dispatch([{ name }]))[0].text;

it('a class with the name of an earlier one clashes with it, unless reloading is asked for', async () => {
  load('Orders', 'reloaded', 'old');
  expect(await textOf('reloaded')).toBe('old');
  load('Orders', 'reloaded', 'new');
  expect(() => registry.get('reloaded')).toThrow(/Two tools are named.*allowReloading/);
  ToolRegistry.allowReloading();
  expect(await textOf('reloaded')).toBe('new');
});

it.each(['', 'e', 'Ae'])('two classes that a minifier named "%s" clash', (className) => {
  load(className, `minified${className}`, 'an order');
  load(className, `minified${className}`, 'a user');
  expect(() => registry.get(`minified${className}`)).toThrow('Two tools are named');
});

it('a subclass replaces a tool, whatever the two are named', async () => {
  class Special extends load('e', 'inherited', 'base') {
    @Tool({ name: 'inherited', description: ABOUT }) get() {
      return 'special';
    }
  }
  Object.defineProperty(Special, 'name', { value: 'e' });
  expect(await textOf('inherited')).toBe('special');
});

it('a registered replacement outlasts a reload, and hides no other minified class', async () => {
  ToolRegistry.allowReloading();
  for (const [className, name] of [
    ['Users', 'kept'],
    ['e', 'rivalled'],
  ]) {
    load(className, name, 'first');
    registry.register(new ToolInfo(name, ABOUT), () => 'registered');
    load(className, name, 'second');
  }
  expect(await textOf('kept')).toBe('registered');
  expect(() => registry.get('rivalled')).toThrow('Two tools are named');
});

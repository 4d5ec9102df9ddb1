import { Tool, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, dispatcherOf } from '../support/tools';

/** A class whose tool `cancel` has these options. */
function declaring(options, Base = class {}) {
  class Orders extends Base {
    @Tool({ description: ABOUT, ...options }) cancel() {
      return { id: 1 };
    }
  }
  return Orders;
}

const REPLACEMENTS = {
  'a subclass': (Orders, options) => ToolRegistry.of(declaring(options, class extends Orders {})),
  register: (Orders, options) =>
    ToolRegistry.of(Orders).register(new ToolInfo('cancel', ABOUT), () => ({ id: 1 }), options),
};

describe.each(Object.entries(REPLACEMENTS))('a tool that is replaced by %s', (_, replace) => {
  it.each([
    ['approval', true, undefined],
    ['ask', () => ({ message: 'Why?', schema: {} }), undefined],
    ['external', true, undefined],
    ['lock', 'orders', undefined],
    ['once', () => 'cancel', undefined],
    ['output', { type: 'object', properties: {} }, {}],
  ])('loses its %s only where that is said', async (option, protection, none) => {
    const Orders = declaring({ [option]: protection });
    expect(() => replace(Orders, {}).get('cancel')).toThrow(
      new RegExp(`replaces Orders.cancel, and would lose its ${option}.*write { ${option}: `),
    );
    const [result] = await dispatcherOf(replace(Orders, { [option]: none })).dispatch([
      { name: 'cancel' },
    ]);
    expect(result.text).toBe('{"id":1}');
  });

  it('needs no word about what it did not have', () => {
    expect(replace(declaring({ approval: false }), {}).get('cancel').name).toBe('cancel');
  });
});

import { Tool } from 'toolbind';
import { ABOUT, dispatcherOf } from '../support/tools';

class Needy {
  constructor(readonly db?) {}
  @Tool(ABOUT) which() {
    return `db: ${this.db}`;
  }
}

async function answerOf(type) {
  const errors = [];
  const dispatcher = dispatcherOf(type, { onError: (error) => errors.push(error.message) });
  const [result] = await dispatcher.dispatch([{ name: 'which' }]);
  return errors[0] ?? result.text;
}

describe('without `resolve`, a subclass of a class with constructor arguments', () => {
  it('is refused whatever its source text says', async () => {
    class Heir extends Needy {
      note = 'super(db)';
    }
    expect(await answerOf(Heir)).toMatch('has constructor arguments');
  });

  it('is refused when it only passes its arguments on, through any number of classes', async () => {
    class Middle extends Needy {}
    class Heir extends Middle {
      constructor(...args) {
        super(...args);
      }
    }
    expect(await answerOf(Heir)).toMatch('has constructor arguments');
  });

  it('is built when it supplies them, also by spreading a list', async () => {
    class Provider extends Needy {
      constructor() {
        super(...['main']);
      }
    }
    class Heir extends Provider {}
    expect(await answerOf(Heir)).toBe('db: main');
    expect(Object.getPrototypeOf(Provider)).toBe(Needy);
  });

  it.each([[[]], [[undefined]]])('is built when it chooses to pass %p', async (args) => {
    class Plain extends Needy {
      constructor() {
        super(...args);
      }
    }
    expect(await answerOf(Plain)).toBe('db: undefined');
  });
});

import '../fixtures/generated/project/tools.generated';
import Subclass, { Renamed } from '../fixtures/generated/project/classes';
import { Comments } from '../fixtures/generated/project/comments';
import {
  AddressDto,
  CardDto,
  Dtos,
  Entities,
  Note,
  Voucher,
} from '../fixtures/generated/project/dtos';
import { toolsOf } from './calling';

const tools = toolsOf(Subclass, Renamed, Comments, Dtos);

describe('extracted tools', () => {
  it('may be inherited, static, or in a class that a decorator replaces', async () => {
    expect(await tools.value('inherited', { count: '1' })).toBe(2);
    expect(await tools.value('shout', { text: 'hi' })).toBe('HI');
    expect(await tools.value('replaced', { flag: 'false' })).toBe(true);
  });

  it('keep the text on top of a comment, and drop other sections and tags', () => {
    expect(tools.info('tags').description).toBe(
      'Mails support@example.com, like Comments or the other one.\n\n' +
        'Don\'t write "*\\/" or `${x}` @ home.',
    );
    expect(tools.info('below').description).toBe('Written below the decorator.');
  });

  it('describe parameters from @param, from a list, or from a comment in place', () => {
    expect(tools.properties('tags')).toMatchObject({
      to: { description: 'Who gets it, on two lines.' },
      copies: { description: 'How many.' },
      options: { properties: { urgent: { description: 'Whether it jumps the queue.' } } },
      note: { description: 'Said in place.' },
    });
    expect(tools.properties('whole')).toEqual({
      city: { type: 'string', description: 'Where to look.' },
    });
  });

  it("follow a comment's own name for a destructured or overloaded argument", () => {
    expect(tools.properties('invented').limit.description).toBe('How many at most.');
    expect(tools.info('overloaded').description).toBe('Has it all on one line.');
    expect(tools.properties('overloaded').key.description).toBe('The product.');
  });

  it('read a number as the bigint of a union, and text as its string', async () => {
    expect(await tools.value('overloaded', { key: 12 })).toBe(12n);
    expect(await tools.value('overloaded', { key: '12' })).toBe('12');
  });
});

describe('an extracted class without validators', () => {
  it('offers its public data, and arrives as an instance', async () => {
    expect(tools.properties('saveNote')).toEqual({
      text: { type: 'string', description: 'What to remember.' },
      pinned: { type: 'boolean', default: false },
      days: { type: 'integer', minimum: 0, maximum: 255, description: 'Days to keep it.' },
    });
    expect(await tools.value('saveNote', { text: 'Milk' })).toBeInstanceOf(Note);
  });

  it.each(['owner', 'id', 'secret', 'revision', 'onSave', 'length'])('refuses %s', async (key) => {
    expect(await tools.refusal('saveNote', { text: 'Milk', [key]: '1' })).toContain(key);
  });

  it('is picked from a union by its tag, and never without one', async () => {
    const payment = { kind: 'voucher', amount: 5 };
    expect(await tools.value('pay', { payment })).toBeInstanceOf(Voucher);
    expect(await tools.refusal('pay', { payment: { amount: 5 } })).toContain('payment.kind');
  });
});

describe('an extracted class with validators', () => {
  it('gains comments and keeps its rules', () => {
    expect(tools.properties('saveUser').user.properties.age).toEqual({
      type: 'integer',
      maximum: 150,
      description: 'Age in years.',
    });
  });

  it.each([
    ['its own', { user: { age: 1, role: 'admin' } }, 'role'],
    ['inherited', { user: { age: 1, isAdmin: true } }, 'isAdmin'],
    ['beside a wrapped validator', { wrapped: { size: 1, role: 'admin' } }, 'role'],
  ])('refuses an undecorated property: %s', async (_, args, key) => {
    expect(await tools.refusal('saveUser', args)).toContain(key);
  });

  it('keeps its undecorated tag', async () => {
    const card = (amount) => ({ payment: { kind: 'card', amount } });
    expect(await tools.value('pay', card(5))).toBeInstanceOf(CardDto);
    expect(await tools.refusal('pay', card(501))).toContain('payment.amount');
  });

  it('lets the model set that property where the plain base class is the parameter', async () => {
    const args = { entity: { isAdmin: true } };
    expect(await toolsOf(Entities).value('saveEntity', args)).toEqual(args.entity);
  });

  it('refuses a property whose validators are in another group', async () => {
    expect(await tools.value('rename', { name: 'Ada' })).toEqual({ name: 'Ada' });
    expect(await tools.refusal('rename', { name: 'Ada', rank: 1 })).toContain('rank');
  });

  it('reads a property as the class that @Type names', async () => {
    const withTown = (town) => ({ user: { age: 1, homes: [{ town }] } });
    expect((await tools.value('saveUser', withTown('Ely'))).user.homes[0]).toBeInstanceOf(
      AddressDto,
    );
    expect(await tools.refusal('saveUser', withTown('E'))).toContain('user.homes[0].town');
  });
});

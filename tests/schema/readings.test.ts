import { IsIn } from 'class-validator';
import { z } from 'zod';
import { python } from '../support/literals';
import { dtoTool, paramTool, schemaTool } from '../support/tools';

const MEMBERS = ['red', 'In Stock', 'mW', 'up', 'UP'] as const;
class Choice {
  @IsIn(MEMBERS) one: string;
  @IsIn(MEMBERS, { each: true }) many: string[];
}
const member = { enum: MEMBERS };

describe.each([
  ['a DTO', dtoTool(Choice)],
  ['zod', paramTool({ schema: z.object({ one: z.enum(MEMBERS), many: z.enum(MEMBERS).array() }) })],
  [
    'a plain schema',
    schemaTool({ properties: { one: member, many: { type: 'array', items: member } } }),
  ],
])('an enum of %s', (kind, tool) => {
  const args = (one, many) => (kind === 'zod' ? { x: { one, many } } : { one, many });

  it.each([
    [' red\n', 'red'],
    ['RED', 'red'],
    ['Red', 'red'],
    ['in stock', 'In Stock'],
    [' mW', 'mW'],
    ['UP ', 'UP'],
  ])('reads %j as %j, also for a list', async (sent, one) => {
    for (const many of [sent, [sent], python([sent])]) {
      expect(await tool.accepts(args(sent, many))).toEqual({ one, many: [one] });
    }
  });

  it.each(['MW', 'mw', 'rEd', 'Up', 'instock', 'red, up', ''])('refuses %j', async (sent) => {
    expect(await tool.refuses(args(sent, []))).toMatch(/one: /);
    expect(await tool.refuses(args('red', sent))).toMatch(/many: /);
  });
});

it('leaves a string as it is where any string is allowed, and makes no list of it', async () => {
  const tool = schemaTool({
    properties: {
      a: { anyOf: [member, { type: 'string' }] },
      b: { type: 'array', items: { type: 'string' } },
    },
  });
  expect(await tool.accepts({ a: 'RED' })).toEqual({ a: 'RED' });
  await tool.refuses({ b: 'red' });
});

it('takes a member as itself where a list of them is allowed too', async () => {
  const tool = paramTool({ schema: z.union([z.enum(MEMBERS), z.enum(MEMBERS).array()]) });
  expect(await tool.accepts({ x: 'RED' })).toBe('red');
});

it('picks the branch of a union by a tag in another case', async () => {
  const options = [
    z.object({ kind: z.literal('card'), id: z.number() }),
    z.object({ kind: z.literal('bank'), id: z.string() }),
  ];
  const tool = paramTool({ schema: z.union(options) });
  expect(await tool.accepts({ x: { kind: 'Card', id: '7' } })).toEqual({ kind: 'card', id: 7 });
});

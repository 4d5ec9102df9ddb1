import 'reflect-metadata';
import { Exclude, Expose, instanceToPlain, Transform, Type } from 'class-transformer';
import fc from 'fast-check';
import { withoutHidden } from '../../src/results';
import { buildGraph, graphs, STYLES } from './graphs';
import { everythingElseFor, everythingSentFor, resultOf } from './returning';

/** Sends each graph everywhere, and gives the share of them that was withheld. */
async function shareWithheld(styles, numRuns) {
  let [runs, withheld] = [0, 0];
  const property = fc.asyncProperty(graphs(styles), async (shape) => {
    const { value, expected, transformRuns } = buildGraph(shape);
    const errors = [];
    const result = await resultOf(value, { onError: (error) => errors.push(error) });
    const [mostRuns, mostByToJson] = transformRuns();
    expect(mostRuns).toBeLessThanOrEqual(Math.max(1, mostByToJson));
    if (result.status === 'ok') expect(JSON.parse(result.text)).toEqual(expected());
    else {
      withheld++;
      expect(result.text).toMatch(/^The tool ran, but/);
      expect(errors[0].message).toMatch(/is withheld.*"output"/);
      expect(errors[0].message).not.toMatch('SECRET');
    }
    expect((await everythingSentFor(value)).join()).not.toMatch('SECRET');
    if (runs++ % 4 === 0) expect(await everythingElseFor(value)).not.toMatch('SECRET');
  });
  await fc.assert(property, { seed: 11, numRuns });
  if (process.env.TOOLBIND_REPORT) console.log(`Withheld: ${withheld} of ${numRuns}`);
  return withheld / numRuns;
}

describe('in a graph of decorated classes and ORM rows', () => {
  it('the common ways to write a toJSON give all that is shown, and nothing else', async () => {
    expect(await shareWithheld(STYLES.common, 400)).toBe(0);
  });

  it('a toJSON that hands out a hidden value has its result withheld', async () => {
    const share = await shareWithheld([...STYLES.common, ...STYLES.leaking], 300);
    expect(share).toBeGreaterThan(0.1);
    expect(share).toBeLessThan(0.9);
  });
});

it.each([
  ['common', STYLES.common],
  ['leaking', [...STYLES.common, ...STYLES.leaking]],
])(
  'what JSON.stringify has written of a graph of %s kinds loses its hidden values',
  (kinds, styles) => {
    let [written, withheld] = [0, 0];
    const property = fc.property(graphs(styles), (shape) => {
      const { value } = buildGraph(shape);
      let json;
      try {
        json = JSON.parse(JSON.stringify({ data: value }));
      } catch {
        // A route that returns a cycle fails before it has a response.
        return;
      }
      written++;
      try {
        json = withoutHidden(json, value, { isMask: () => true }, 'Apply a serializer.');
      } catch (error) {
        withheld++;
        json = error.message;
        expect(json).toMatch(/is withheld.*Apply a serializer/);
      }
      expect(JSON.stringify(json)).not.toMatch('SECRET');
    });
    fc.assert(property, { seed: 11, numRuns: 300 });
    if (kinds === 'common') expect(withheld).toBe(0);
    expect(written).toBeGreaterThan(100);
  },
);

it('without toJSON, a result is what instanceToPlain gives', async () => {
  const HIDINGS = [
    (type) => Exclude()(type.prototype, 'hash'),
    (type) => Exclude({ toPlainOnly: true })(type.prototype, 'hash'),
    (type) => Expose({ groups: ['admin'] })(type.prototype, 'hash'),
    (type) => Expose({ name: 'digest' })(type.prototype, 'hash'),
    (type) => Transform(() => '***')(type.prototype, 'hash'),
    (type) => Exclude()(Object.getPrototypeOf(type).prototype, 'hash'),
    (type) => [Exclude()(type), Expose()(type.prototype, 'child')],
  ];
  const level = fc.tuple(fc.constantFrom(...HIDINGS), fc.boolean());
  const property = fc.asyncProperty(fc.array(level, { maxLength: 4 }), async (levels) => {
    const value = levels.reduce(
      (child, [hide, isPlainRow]) => {
        class Entity extends class {} {}
        hide(Entity);
        class Page {
          @Type(() => Entity) rows = [{ id: 1, hash: 'h', child }];
        }
        return isPlainRow ? new Page() : Object.assign(new Entity(), new Page().rows[0]);
      },
      { leaf: true },
    );
    expect(JSON.parse((await resultOf(value)).text)).toEqual(instanceToPlain(value));
  });
  await fc.assert(property, { seed: 11, numRuns: 100 });
});

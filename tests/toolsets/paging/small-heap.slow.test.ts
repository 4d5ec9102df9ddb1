import { printedInSmallHeap } from '../../support/small-heap';

it.each([
  ['five million rows', 'limit_exceeded'],
  ['five million empty objects', 'limit_exceeded'],
  ['a text of 60 MB', 'limit_exceeded'],
  ['a graph that doubles 60 times', 'limit_exceeded'],
  ['rows just within the limit', 'ok'],
])('within a 256 MB heap, %s: %s, in at most a page', (name, outcome) => {
  expect(printedInSmallHeap('results.js', name)).toBe(`${outcome} true`);
});

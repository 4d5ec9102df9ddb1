import { printedInSmallHeap } from '../support/small-heap';

it.each([
  ['a recursive filter', 'flat'],
  ['a recursive filter under allOf', 'flat'],
  ['a recursive zod filter', 'flat'],
  ['every format', 'invalid_arguments or ok'],
  ['a data URI', 'ok'],
  ['base64 text', 'ok'],
  ['contains', 'invalid_arguments'],
  ['contains, by reference', 'invalid_arguments'],
  ['uniqueItems', 'invalid_arguments'],
  ['wrong zod items', 'invalid_arguments'],
  ['zod items below a minimum', 'invalid_arguments'],
  ['zod items above a minimum', 'ok'],
  ['a child that two allOf members declare', 'ok, then invalid_arguments'],
  ['misspelt zod keys', 'invalid_arguments'],
])('within a 256 MB heap, %s: %s', (name, outcome) => {
  expect(printedInSmallHeap('schemas.js', name)).toBe(outcome);
});

import { execFileSync } from 'node:child_process';
import { printedInSmallHeap } from '../support/small-heap';
import { root } from '../support/user-project';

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
  ['valid zod items', 'limit_exceeded'],
  ['failed refinements', 'limit_exceeded'],
  ['failed refinements, just within the limit', 'invalid_arguments'],
  ['a child that two allOf members declare', 'ok, then invalid_arguments'],
  ['misspelt zod keys', 'invalid_arguments'],
])('within a 256 MB heap, %s: %s', (name, outcome) => {
  expect(printedInSmallHeap('schemas.js', name)).toBe(outcome);
});

it('reads the costliest arguments within a 256 MB heap', () => {
  const args = ['--max-old-space-size=256', `${root}/tests/fixtures/costly-arguments.js`];
  expect(JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }))).toEqual({
    'too many look-ups': 'invalid_arguments',
    'look-ups without a limit': 'ok',
    'broken texts': 'invalid_arguments',
    'items that fit no option': 'invalid_arguments',
    'items that fit the last option': 'ok',
    'nested items': 'ok',
  });
});

it('refuses 20 MB, 100,000 levels and 100,000 calls within a 256 MB heap, in few words', () => {
  const args = ['--max-old-space-size=256', `${root}/tests/fixtures/oversized.js`];
  const lines = execFileSync(process.execPath, args, { encoding: 'utf8' }).trim().split('\n');
  expect(lines).toEqual(Array(8).fill(expect.stringMatching(/^limit_exceeded: .{20,160}$/)));
});

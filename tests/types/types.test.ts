// The files in uses/ hold right uses, and wrong ones under @ts-expect-error, which fails if unused.
import { join } from 'node:path';
import { runNode } from '../support/child-process';
import { TSC } from '../support/user-project';

it('TypeScript 7 takes the right uses and no wrong one', () => {
  expect(runNode(TSC[7], '-p', join(__dirname, 'uses'))).toBe('');
});

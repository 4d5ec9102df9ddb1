// What `npm test` checks with TypeScript 7.
import { join } from 'node:path';
import { runNode, typeErrorsIn } from '../support/child-process';
import { TSC } from '../support/user-project';

it('TypeScript 6 takes the right uses and no wrong one', () => {
  expect(runNode(TSC[6], '-p', join(__dirname, 'uses'))).toBe('');
});

it.each(['ai-sdk', 'langchain'])(
  'TypeScript 6 finds that the tools fit the types of %s',
  (host) => {
    expect(typeErrorsIn(`tests/hosts/${host}/specs/usage.mts`, TSC[6])).toBe('');
  },
);

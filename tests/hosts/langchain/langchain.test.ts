import { join } from 'node:path';
import { ALL_PASSED, runNode, TRANSCRIPT } from '../ai-sdk/run-node';

it('a LangChain agent runs the order-support tools', () => {
  expect(runNode('build/samples/frameworks/langchain.js')).toBe(TRANSCRIPT);
});

// As an ES module, the spec has another copy of LangChain than toolbind has, like most programs.
it('langchain.spec.mjs passes', () => {
  const spec = join(__dirname, 'specs/langchain.spec.mjs');
  expect(runNode('--test-reporter=tap', spec)).toMatch(ALL_PASSED);
});

it('graph.spec.mjs passes', () => {
  const spec = join(__dirname, 'specs/graph.spec.mjs');
  expect(runNode('--test-reporter=tap', spec)).toMatch(ALL_PASSED);
});

it("the tools fit LangChain's types in an ES module without a cast", () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node';
  const usage = join(__dirname, 'specs/usage.mts');
  expect(runNode('node_modules/typescript/bin/tsc', ...flags.split(' '), usage)).toBe('');
});

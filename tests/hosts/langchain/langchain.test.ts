import { join } from 'node:path';
import { describeSpec, runNode, typeErrorsIn } from '../../support/child-process';
import { TRANSCRIPT } from '../transcript';

it('a LangChain agent runs the order-support tools', () => {
  expect(runNode('build/samples/frameworks/langchain.js')).toBe(TRANSCRIPT);
});

// As an ES module, a spec has another copy of LangChain than toolbind has, like most programs.
describeSpec(join(__dirname, 'specs/langchain.spec.mjs'));
describeSpec(join(__dirname, 'specs/graph.spec.mjs'));
describeSpec(join(__dirname, 'specs/turns.spec.mjs'));

it("the tools fit LangChain's types in an ES module without a cast", () => {
  expect(typeErrorsIn(join(__dirname, 'specs/usage.mts'))).toBe('');
});

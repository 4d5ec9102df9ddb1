import { join } from 'node:path';
import { describeSpec, runNode, typeErrorsIn } from '../../support/child-process';
import { TRANSCRIPT } from '../transcript';

it("the manual's endpoint runs the order-support tools", () => {
  expect(runNode('build/samples/frameworks/ai-sdk.js')).toBe(TRANSCRIPT);
});

describeSpec(join(__dirname, 'specs/ai-sdk.spec.mjs'));
describeSpec(join(__dirname, 'specs/chat.spec.mjs'));
describeSpec(join(__dirname, 'specs/turn.spec.mjs'));
describeSpec(join(__dirname, 'comparison.spec.mjs'));

it("the tools and their approval fit the SDK's types, and state is checked", () => {
  expect(typeErrorsIn(join(__dirname, 'specs/usage.mts'))).toBe('');
});

it.each([
  ['ai', 'toolbind/ai-sdk'],
  ['run', 'toolbind/code'],
])('%s and %s are imported at the same time', (host, subpath) => {
  const both = `Promise.all([import('${host}'), import('${subpath}')])`;
  const program = `console.log(await ${both}.then(() => 'loaded', (error) => error.message))`;
  expect(runNode('--input-type=module', '-e', program)).toMatch(/^loaded/);
});

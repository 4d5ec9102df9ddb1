import { join } from 'node:path';
import { ALL_PASSED, runNode, TRANSCRIPT } from './run-node';

it('generateText runs the order-support tools', () => {
  expect(runNode('build/samples/frameworks/ai-sdk.js')).toBe(TRANSCRIPT);
});

it('streamText runs the order-support tools', () => {
  expect(runNode('build/samples/frameworks/ai-sdk.js', '--stream')).toBe(TRANSCRIPT);
});

// Jest cannot load the AI SDK, so Node's own test runner has the rest.
it('ai-sdk.spec.mjs passes', () => {
  const spec = join(__dirname, 'specs/ai-sdk.spec.mjs');
  expect(runNode('--test-reporter=tap', spec)).toMatch(ALL_PASSED);
});

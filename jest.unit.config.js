// The tests of the core layers that need nothing but the source: no build, network or server.
const all = require('./jest.config');

const LAYERS = ['core', 'dispatch', 'formats', 'generated', 'registry', 'results', 'schema'];

module.exports = {
  ...all,
  maxWorkers: '100%',
  testMatch: LAYERS.map((layer) => `<rootDir>/tests/${layer}/**/*.test.ts`),
  // These start the built package in a process of its own, or a database.
  testPathIgnorePatterns: [
    'dispatch/resolve',
    'dispatch/pauses/races',
    'formats/large-replies',
    'registry/standard-decorators',
    'results/orms',
    'schema/(external-)?cost',
    'schema/limits',
  ],
};

// `npm test`: the source and the current hosts, with no registry. See jest.slow.config.js for the rest.
const { availableParallelism } = require('node:os');

module.exports = {
  roots: ['<rootDir>/tests'],
  testMatch: ['**/*.test.ts', '!**/*.slow.test.ts'],
  transform: { '\\.ts$': ['ts-jest', { diagnostics: false }] },
  moduleNameMapper: {
    '^toolbind$': '<rootDir>/src/index.ts',
    '^toolbind/(.*)$': ['', 'hosts/', 'stores/', 'toolsets/', 'formats/'].map(
      (folder) => `<rootDir>/src/${folder}$1/index.ts`,
    ),
  },
  // One more than the cores, because the tests of leases and servers spend their time waiting.
  maxWorkers: availableParallelism() + 1,
  // Many tests start compilers or servers. None asserts on elapsed time.
  testTimeout: 180_000,
};

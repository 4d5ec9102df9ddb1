// `npm run test:slow`: packing, installs, bundlers, older hosts and long runs.
module.exports = {
  ...require('./jest.config'),
  testMatch: ['**/*.slow.test.ts'],
  globalSetup: '<rootDir>/tests/support/installs-setup.cjs',
  globalTeardown: '<rootDir>/tests/support/installs-teardown.cjs',
  testTimeout: 600_000,
};

module.exports = {
  roots: ['<rootDir>/tests'],
  testMatch: ['**/*.test.ts'],
  modulePathIgnorePatterns: ['<rootDir>/tests/fixtures/.*/node_modules'],
  transform: { '\\.ts$': ['ts-jest', { diagnostics: false }] },
  moduleNameMapper: {
    '^toolbind$': '<rootDir>/src/index.ts',
    '^toolbind/(.*)$': ['', 'hosts/', 'stores/', 'toolsets/', 'formats/'].map(
      (folder) => `<rootDir>/src/${folder}$1/index.ts`,
    ),
  },
  // Many tests start compilers, servers or an install. None asserts on elapsed time.
  testTimeout: 180_000,
};

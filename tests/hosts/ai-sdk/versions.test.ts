afterEach(() => jest.restoreAllMocks());

/** Loads the adapter beside a stand-in for this version of the SDK, and gives the warnings. */
function loadBeside(version) {
  const emitWarning = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
  jest.resetModules();
  jest.doMock('ai', () => ({}));
  jest.doMock('ai/package.json', () => ({ version }));
  require('toolbind/ai-sdk');
  return emitWarning.mock.calls.map(([message]) => message);
}

it.each(['6.0.259', '7.0.0', '7.0.69'])(
  '%s runs the calls of a cut-off reply, and is refused',
  (version) => {
    expect(() => loadBeside(version)).toThrow(
      `needs ai ^6.0.260 || >=7.0.70, and found ${version}`,
    );
  },
);

it.each(['6.0.260', '7.0.70', '7.0.100', '7.1.0'])('%s loads without a warning', (version) => {
  expect(loadBeside(version)).toEqual([]);
});

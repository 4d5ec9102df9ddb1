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

describe('a version of the SDK that runs the calls of a cut-off reply', () => {
  it('is refused in version 6', () => {
    expect(() => loadBeside('6.0.259')).toThrow('needs ai 6.0.260 or later, and found 6.0.259');
  });

  it.each(['7.0.8', '7.0.69'])('gets a warning in %s', (version) => {
    expect(loadBeside(version)).toEqual([expect.stringMatching('reply that was cut off')]);
  });
});

it.each(['6.0.260', '7.0.70', '7.0.100', '7.1.0'])('%s loads without a warning', (version) => {
  expect(loadBeside(version)).toEqual([]);
});

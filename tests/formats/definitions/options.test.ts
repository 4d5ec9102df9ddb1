import { formats, ToolInfo } from 'toolbind';

const tool = (name, properties = {}) =>
  new ToolInfo(name, 'A tool.', { type: 'object', properties });
const many = (count) => Array.from({ length: count }, (_, index) => tool(`t${index}`));
const OPEN = tool('open', { labels: { type: 'object', additionalProperties: { type: 'string' } } });
const UNFIT = new ToolInfo('unfit', 'A tool.', { type: 'string' });

describe.each(['openaiChat', 'openaiResponses', 'anthropic', 'bedrock'])('%s', (name) => {
  const format = formats[name];

  it('is strict where it can be, and names each other tool once', () => {
    const [onNotStrict, onSkip] = [jest.fn(), jest.fn()];
    expect(
      format.describe([tool('a'), OPEN, UNFIT], { strict: true, onNotStrict, onSkip }),
    ).toEqual([...format.describe([tool('a')], { strict: true }), ...format.describe([OPEN])]);
    expect(onNotStrict.mock.calls).toEqual([['open', expect.stringContaining('in strict mode')]]);
    expect(onSkip.mock.calls).toEqual([['unfit', expect.stringContaining('not an object')]]);
  });

  it('is lenient only in the way that it was asked to be', () => {
    expect(format.describe([OPEN], { strict: true, onSkip() {} })).toEqual([]);
    expect(() => format.describe([UNFIT], { strict: true, onNotStrict() {} })).toThrow('unfit');
  });
});

it("makes tools strict until Anthropic's limit for a request is reached", () => {
  const onNotStrict = jest.fn();
  const tools = formats.anthropic.describe([OPEN, ...many(21)], { strict: true, onNotStrict });
  expect(tools.filter(({ strict }) => !strict).map(({ name }) => name)).toEqual(['open', 't20']);
  expect(onNotStrict).toHaveBeenLastCalledWith(
    't20',
    expect.stringContaining('over 20 strict tools'),
  );
});

it("skips the tools beyond Gemini's limit, not counting those that it refuses", () => {
  const onSkip = jest.fn();
  const [{ functionDeclarations }] = formats.gemini.describe([UNFIT, ...many(513)], { onSkip });
  expect(functionDeclarations).toHaveLength(512);
  expect(onSkip.mock.calls.map(([name]) => name)).toEqual(['unfit', 't512']);
  expect(formats.gemini.describe([UNFIT], { onSkip })).toEqual([]);
});

it.each(['anthropic', 'openaiResponses'])(
  'adds the fields of %s, knowing the last tool sent',
  (name) => {
    const toolOptions = (_tool, { isLast }) =>
      isLast ? { allowed_callers: ['direct'], name: 'x' } : undefined;
    const tools = formats[name].describe([...many(2), UNFIT], { toolOptions, onSkip() {} });
    expect(tools.map((sent) => [sent.name, sent.allowed_callers])).toEqual([
      ['t0', undefined],
      ['t1', ['direct']],
    ]);
  },
);

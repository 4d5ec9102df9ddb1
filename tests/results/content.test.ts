import { formats, ToolContent } from 'toolbind';
import { IMAGES, PNG, pngOf } from '../formats/scripted/images';
import { repliesTo, resultOf } from './returning';

const image = (data, mimeType = 'image/png') => ({ type: 'image', data, mimeType });

/** The image that each format's reply holds, or else the text of the reply. */
const READERS = {
  anthropic: ([{ content }]) => content[0].content[0].source ?? content[0].content,
  openaiResponses([{ output }]) {
    const [, type, data] = /^data:(.*);base64,(.*)/.exec(output[0].image_url) ?? [];
    return data ? { media_type: type, data } : output;
  },
  gemini([{ parts }]) {
    const { parts: [media] = [], response } = parts[0].functionResponse;
    const { mimeType, data } = media?.inlineData ?? {};
    return data ? { media_type: mimeType, data } : response.output;
  },
  bedrock([{ content }]) {
    const [{ image, text }] = content[0].toolResult.content;
    return (
      text ?? { media_type: `image/${image.format}`, data: image.source.bytes.toString('base64') }
    );
  },
};

describe.each([
  ['anthropic', 3_932_160, 8000],
  ['bedrock', 3_750_000, 8000],
  ['gemini', 15_000_000, undefined],
  ['openaiResponses', 20_000_000, undefined],
])('an image for %s', (name, maxBytes, maxSide) => {
  async function sent(part) {
    const read = READERS[name](formats[name].reply([await resultOf(new ToolContent(part))]));
    return typeof read === 'string' ? read : [read.media_type, read.data];
  }

  it.each(Object.entries(IMAGES))('is labelled %s by its bytes', async (type, data) => {
    const isRefused = name === 'gemini' && type === 'image/gif';
    expect(await sent(image(data, 'image/jpg'))).toEqual(
      isRefused ? '[image (image/jpg) cannot be shown here]' : [type, data],
    );
  });

  it.each([
    ['a data URL', `data:image/png;base64,${PNG}`],
    ['lines', PNG.replace(/.{20}/g, '$&\r\n')],
    ['base64url', Buffer.from(PNG, 'base64').toString('base64url')],
  ])('may be given as %s', async (_how, data) => {
    expect(await sent(image(data))).toEqual(['image/png', PNG]);
  });

  it.each([
    ['an error page', Buffer.from('<html>Not found</html>')],
    ['half a header', Buffer.from(PNG, 'base64').subarray(0, 14)],
    ['nothing', ''],
  ])('is a note if its data is %s', async (_what, data) => {
    expect(await sent(image(data))).toMatch('cannot be shown here: its data is not such an image');
  });

  it('is a note from one byte over the limit', async () => {
    expect((await sent(image(pngOf({ bytes: maxBytes }))))[0]).toBe('image/png');
    expect(await sent(image(pngOf({ bytes: maxBytes + 1 })))).toMatch(`larger than ${maxBytes}`);
  });

  it('is a note from one pixel over the limit, if there is one', async () => {
    expect((await sent(image(pngOf({ height: 8000 }))))[0]).toBe('image/png');
    expect(String(await sent(image(pngOf({ height: 8001 }))))).toMatch(
      maxSide ? 'longer than 8000 pixels' : /^image\/png,/,
    );
  });
});

it("the URI of MCP's resource_link reaches the model", async () => {
  const link = { type: 'resource_link', uri: 'file:///a.pdf', name: 'Invoice', description: 'May' };
  const result = await resultOf(new ToolContent(link));
  expect(result.content).toEqual([
    { type: 'text', text: '[resource file:///a.pdf, Invoice, May]' },
  ]);
  for (const reply of repliesTo(result)) expect(reply).toMatch('file:///a.pdf');
});

describe('middleware around a ToolContent', () => {
  const through = (...changes) =>
    resultOf(new ToolContent('Card SECRET', image(PNG)), {
      middleware: changes.map((change) => async (_call, _context, next) => change(await next())),
    });
  const same = (result) => ({ ...result });

  it.each([
    ['in a copy', (result) => ({ ...result, text: 'Card ***' })],
    ['in a deep copy', (result) => ({ ...structuredClone(result), text: 'Card ***' })],
    ['in place', (result) => Object.assign(result, { text: 'Card ***' })],
  ])('that replaces the text %s sends only that text', async (_how, replace) => {
    for (const result of [await through(replace), await through(same, replace, same)]) {
      expect(result).not.toHaveProperty('content');
      for (const reply of repliesTo(result)) expect(reply).toMatch('Card ***');
    }
  });

  it.each([
    ['in a copy', (result, content) => ({ ...result, content })],
    ['in place', (result, content) => Object.assign(result, { content })],
  ])('that replaces the parts %s sends only those', async (_how, replace) => {
    const content = [{ type: 'text', text: 'Card ***' }, image(PNG)];
    const result = await through(same, (result) => replace(result, content));
    expect(result.content).toEqual(content);
    expect(repliesTo(result).join()).not.toMatch('SECRET');
  });

  it('that replaces both keeps both, within the limit', async () => {
    const content = [{ type: 'text', text: 'a'.repeat(200_001) }, image(PNG)];
    const result = await through(same, (result) => ({ ...result, text: 'Mine', content }));
    expect(result).toMatchObject({
      text: 'Mine',
      content: [{ text: expect.stringMatching('was cut') }, image(PNG)],
    });
  });

  it('that replaces neither keeps the image', async () => {
    expect((await through(same, structuredClone)).content).toEqual([
      { type: 'text', text: 'Card SECRET' },
      image(PNG),
    ]);
  });
});

import fc from 'fast-check';
import { xml } from '../../../src/formats/xml';
import { block, collect, escape, invoke, tool } from './writing-calls';

const seeded = (numRuns) => ({ seed: 20240404, numRuns });
const infos = [
  tool({
    v: { type: 'string' },
    w: { type: 'array', items: { $ref: '#' } },
    item: { type: ['string', 'null'] },
  }),
];

const TAGS = ['function_calls', 'invoke', 'tool_name', 'parameters', 'v', 'w', 'item', 'think'];
const fragment = fc.constantFrom(
  ...TAGS.flatMap((name) => [`<${name}>`, `</${name}>`, `<${name}/>`]),
  ...['<invoke name="save">', '<parameter name="v">', '</parameter>', '<![CDATA[', ']]>'],
  ...['<!--', '-->', '&amp;', '&#13;', '&nbsp;', 'null', '😀', ...'<>&]-{}/ \n\r\tv'],
);
const xmlCharacter = fc
  .string({ unit: 'binary', minLength: 1, maxLength: 1 })
  .filter((one) => one >= ' ' && one < '\ufffe');
const anyString = fc.string({ unit: fc.oneof(fragment, xmlCharacter), maxLength: 25 });

const cdata = (text) => `<![CDATA[${text.replaceAll(']]>', ']]]]><![CDATA[>')}]]>`;
const encoding = fc.constantFrom(escape, cdata);

const VALID = block(
  invoke('<v>a</v><w><item><v>b</v></item></w>'),
  '<invoke name="save"><parameter name="v">c</parameter></invoke>',
);
const damaged = fc
  .array(fc.tuple(fc.nat(VALID.length), fc.nat(8), fc.oneof(fragment, anyString)), { maxLength: 3 })
  .map((edits) =>
    edits.reduce((text, [at, n, put]) => text.slice(0, at) + put + text.slice(at + n), VALID),
  );
const anyReply = fc.oneof(damaged, fc.string({ unit: fragment, maxLength: 40, size: 'max' }));

describe('XML properties', () => {
  it('any string reaches a call, escaped or in CDATA', () => {
    const property = fc.property(anyString, encoding, (v, encode) => {
      const calls = xml.parse(block(invoke(`<v>${encode(v)}</v>`)), infos);
      expect(calls).toEqual([{ name: 'save', arguments: { v } }]);
    });
    fc.assert(property, seeded(2000));
  });

  it('any string in a result is escaped, and decodes to itself', () => {
    const REFERENCES = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&#13;': '\r' };
    const property = fc.property(anyString, (text) => {
      const reply = xml.reply([{ id: '1', name: 'save', status: 'ok', value: text, text }]);
      const [, written] = /<stdout>((?:[^<>&\r]|&(?:amp|lt|gt|#13);)*)<\/stdout>/.exec(reply);
      expect(written.replace(/&[^;]+;/g, (reference) => REFERENCES[reference])).toBe(text);
    });
    fc.assert(property, seeded(1000));
  });

  it('any text is read without throwing, and the same in any pieces as whole', async () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });
    const property = fc.asyncProperty(anyReply, sizes, async (text, lengths) => {
      const pieces = [];
      for (let at = 0; at < text.length; at += pieces.at(-1).length) {
        pieces.push(text.slice(at, at + lengths[pieces.length % lengths.length]));
      }
      expect(await collect(xml.stream(pieces, infos))).toEqual(xml.parse(text, infos));
    });
    await fc.assert(property, seeded(3000));
  });

  it('no prefix of a valid reply gives a call with other arguments', () => {
    const property = fc.property(anyString, encoding, (v, encode) => {
      const text = block(invoke(`<v>${encode(v)}</v><item>x</item>`), invoke('<v>last</v>'));
      const whole = xml.parse(text, infos);
      for (let length = 0; length < text.length; length++) {
        const readable = xml.parse(text.slice(0, length), infos).filter((call) => !call.error);
        if (readable.length > 0) expect(readable).toEqual(whole.slice(0, readable.length));
      }
    });
    fc.assert(property, seeded(100));
  });
});

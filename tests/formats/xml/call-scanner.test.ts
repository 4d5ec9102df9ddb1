import { xml } from '../../../src/formats/xml';
import { describeWithCorpus, readCorpus } from '../../support/corpus';
import { block, collect, invoke } from './writing-calls';

const [a, b] = [invoke('<n>1</n>', 'a'), invoke('<n>2</n>', 'b')];
const outcome = (calls) => calls.map((call) => call.error?.code ?? call.name);
const CUT = 'truncated_call';
const MALFORMED = 'malformed_call';

describe('finding calls in a reply', () => {
  it.each([
    ['prose alone', 'If a < b, use <b>bold</b>.', []],
    ['several invokes in a block', `Sure.\n${block(a, b)}\nDone.`, ['a', 'b']],
    ['a fenced block', `\`\`\`xml\n${block(a)}\n\`\`\``, ['a']],
    ['a block without its stop sequence', `<function_calls>${a}\n`, ['a']],
    ['a second block', `${block(a)} It is 2. ${block(b)}`, ['a']],
    ['a second block after an unclosed one', `<function_calls>${a}${block(b)}`, ['a']],
    ['invented results', `<function_calls>${a}<function_results></function_results>${b}`, ['a']],
    ['a cut in what follows the block', `${block(a)}<function_calls><invoke><tool`, ['a']],
    ['no wrapper', `${a}\n${b}`, ['a', 'b']],
    ['no wrapper and an invented observation', `${a}\nObservation: 2\nAction: ${b}`, ['a']],
    ['a prefilled opening tag', `${a}</function_calls> It is 2. ${block(b)}`, ['a']],
    ['an example before the block', `Calls look like ${a}, so: ${block(b)}`, ['b']],
    ['tags that are only mentioned', `With <function_calls> and <invoke> tags: ${block(a)}`, ['a']],
    ['a mention between bare invokes', `${a} No <function_calls> here. ${b}`, ['a']],
    ['prose before and between invokes', block('First a:', a, 'Then b:', b), ['a', 'b']],
    ['a fence inside the block', `<function_calls>\n\`\`\`xml\n${a}\n\`\`\`\n${b}`, ['a', 'b']],
    ['a lead-in and a second block', `${block('First:', a)} It is 2. ${block(b)}`, ['a']],
    ['a lead-in and a cut', `<function_calls>First: ${a} Then: ${b.slice(0, -9)}`, ['a', CUT]],
    ['an example after a mention', `In <function_calls>, write ${a}. So: ${block(b)}`, ['b']],
    ['parameters after their invoke', block('<invoke name="a"/><parameters/>'), ['a', CUT]],
    ['parameters after a bare invoke', '<invoke name="a"/><parameter name="n"/>', ['a', CUT]],
    ['an invoke in capitals', block(a.replaceAll('invoke', 'Invoke'), b), ['b', CUT]],
    ['a call without an invoke', block('<tool_name>a</tool_name>'), [MALFORMED]],
    ['parameters mentioned after the block', `${block(a)} See <parameters>.`, ['a']],
    ['a call in a thought', `<think>Maybe ${block(a)}</think>Which file?`, []],
    ['a call after a thought', `<thinking>${block(a)}</thinking>${block(b)}`, ['b']],
    ['a thought that never ends', `<think>${block(a)}`, []],
    ['a thought that began in the prompt', `Maybe ${a}. No.</think>${block(b)}`, ['b']],
    ['a block in a thought that began in the prompt', `${block(a)} No.</think>`, ['a', CUT]],
    ['a call in a comment', block(`<!-- ${a} -->`, b), ['b']],
    [
      "MiniMax's wrapper",
      '<minimax:tool_call><invoke name="a"></invoke></minimax:tool_call>',
      ['a'],
    ],
    ['prefixed tags', '<x:function_calls><x:invoke name=a></x:invoke></x:function_calls>', ['a']],
    ['an empty-element invoke', block("<invoke name='a'/>", b), ['a', 'b']],
    ['a numbered invoke', '<invoke id="1" name="a"/>', ['a']],
    ['a parameter as an attribute', '<invoke name="a" dry_run="true"/>', [MALFORMED]],
    ['an empty block', block(), []],
    ['JSON in place of invokes', block('[{"name": "a"}]'), [MALFORMED]],
    ['an invoke without a tool', block('<invoke>a</invoke>', b), [MALFORMED, 'b']],
    ['two tool names', '<invoke name="a"><tool_name>b</tool_name></invoke>', [MALFORMED]],
    ['a parameter outside the list', a.replace('</invoke>', '<m>2</m></invoke>'), [MALFORMED]],
    ['a cut after the opening tag', '<function_calls>\n', [CUT]],
    ['a cut inside the next tag', `<function_calls>${a}<inv`, ['a', CUT]],
    ['a cut inside an invoke', `<function_calls>${a}${b.slice(0, -1)}`, ['a', CUT]],
    ['a forgotten </invoke>', block(a.replace('</invoke>', ''), b), [CUT]],
    [
      'a value that ends its own call',
      block(invoke('<n>1</n></parameters></invoke>2</n>')),
      ['save', CUT],
    ],
  ])('reads %s', async (_, text, expected) => {
    expect(outcome(xml.parse(text))).toEqual(expected);
    expect(await collect(xml.stream([...text]))).toEqual(xml.parse(text));
  });

  it('names the tool of a call that was cut off', () => {
    expect(xml.parse(a.slice(0, 50))).toMatchObject([{ name: 'a', error: { code: CUT } }]);
  });

  it('yields a call before asking for the next piece', async () => {
    const seen = [];
    function* pieces() {
      yield `<function_calls>${a}`;
      seen.push('next piece');
      yield b;
    }
    for await (const call of xml.stream(pieces())) seen.push(call.name);
    expect(seen).toEqual(['a', 'next piece', 'b']);
  });

  it("skips an SDK's deltas without text, and refuses bytes", async () => {
    const [start, end] = block(a).split('1');
    const pieces = [undefined, start, null, '1', end];
    expect(await collect(xml.stream(pieces))).toEqual(xml.parse(block(a)));
    await expect(collect(xml.stream([Buffer.from(a)]))).rejects.toThrow('text, but got bytes');
  });

  it('reads 100,000 invokes', () => {
    expect(xml.parse('<invoke name="a"/>'.repeat(100_000))).toHaveLength(100_000);
  });
});

describeWithCorpus('recorded replies', () => {
  it('give their expected calls', () => {
    const replies = readCorpus('xml-replies.jsonl');
    expect(replies).toHaveLength(8);
    for (const { text, expected_calls } of replies) expect(xml.parse(text)).toEqual(expected_calls);
  });
});

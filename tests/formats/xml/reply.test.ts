import { failure } from '../../../src/core/tool-result';
import { xml } from '../../../src/formats/xml';

const ok = { id: '1', name: 'incrementer', status: 'ok', value: 43, text: '43' };
const failed = failure('2', 'divide', 'tool_error', 'b must be > 0.');

describe('replying in XML', () => {
  it("writes clust's result byte for byte", () => {
    expect(xml.reply([ok])).toBe(`<function_results>
  <result>
    <tool_name>incrementer</tool_name>
    <stdout>43</stdout>
  </result>
</function_results>`);
  });

  it('puts an error in the place of its result, naming the tool among several', () => {
    expect(xml.reply([failed])).toBe(
      '<function_results>\n  <error>b must be &gt; 0.</error>\n</function_results>',
    );
    expect(xml.reply([failed, ok])).toContain(
      '<error>divide: b must be &gt; 0.</error>\n  <result>',
    );
  });

  it('has nothing to say when there were no calls', () => {
    expect(xml.reply([])).toBe('');
  });

  it('throws while a call waits for approval', () => {
    expect(() => xml.reply([{ ...ok, status: 'pending' }])).toThrow('waiting for approval');
  });
});

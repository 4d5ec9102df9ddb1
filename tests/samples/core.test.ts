import { execFileSync } from 'node:child_process';
import { root } from '../support/user-project';

const run = (sample) =>
  execFileSync(process.execPath, [`${root}/build/samples/${sample}/main.js`], { encoding: 'utf8' });

it("the incrementer writes clust's XML, byte for byte", () => {
  expect(run('incrementer')).toBe(`<tool_description>
  <tool_name>incrementer</tool_name>
  <description>Increments the argument by 1.</description>
  <parameters>
    <parameter>
      <name>value</name>
      <type>i32</type>
      <description>Target value.</description>
    </parameter>
  </parameters>
</tool_description>
<function_results>
  <result>
    <tool_name>incrementer</tool_name>
    <stdout>43</stdout>
  </result>
</function_results>
`);
});

it('the order-support sample answers a scripted reply, and draws reads beside each other', () => {
  const output = run('order-support');
  expect(output).toMatch(
    /<tool_name>shipOrder<[^]*A scripted model reply[^]*ships express to Cork/,
  );
  const rows = [...output.matchAll(/^\w+ +\|(.*)\| (\w+)$/gm)];
  expect(rows.map((row) => row[2])).toEqual(['ok', 'ok', 'ok', 'invalid_arguments', 'ok', 'ok']);
  const bars = rows.map((row) => row[1]);
  const overlap = (a, b) => [...bars[a]].some((cell, at) => cell !== ' ' && bars[b][at] !== ' ');
  expect([overlap(0, 2), overlap(2, 4), overlap(4, 5)]).toEqual([true, false, false]);
});

import type { ToolInfo } from '../../core/tool-info';
import { describeTools } from './describe';

export const CALL_LAYOUT = `<invoke>
<tool_name>TOOL_NAME</tool_name>
<parameters>
<PARAMETER_NAME>value</PARAMETER_NAME>
</parameters>
</invoke>`;

const INSTRUCTIONS = `You can call the tools described below. To do so, write one block like this and then stop:

<function_calls>
${CALL_LAYOUT}
</function_calls>

A block may hold several <invoke> elements. The answer comes back in <function_results>, with a <result> or an <error> for each call, in order. Never write results yourself.

Parameters:
- Give each parameter once. Leave out only those marked <optional>. Add none that is not described.
- Further elements of a <parameter> are JSON Schema keywords, and <schema> holds more of them. They are enforced. A $ref points into the tool's own parameters and <schema>.
- Types such as i32, u8 and f64 are numbers with Rust's ranges. A value whose type is a class name is written as text.

Values:
- Write a value directly between its tags, without quotes. Spaces and line breaks in it are kept, except that a line break at its very start is dropped together with one at its very end.
- In every value write & as &amp; and < as &lt;, or else put the whole value in <![CDATA[ and ]]>.
- Write arrays and objects as JSON, and null as <PARAMETER_NAME nil="true"/>.
- If a parameter takes text as well as other types, or its name cannot be a tag, write all the parameters as one JSON object: <parameters>{"name": "value"}</parameters>.`;

export const prompt = (infos: readonly ToolInfo[]): string =>
  `${INSTRUCTIONS}\n\n${describeTools(infos)}`;

import { Dispatcher, formats, ToolRegistry } from 'toolbind';
import { Counter } from './incrementer';

const SCRIPTED_REPLY = `<function_calls>
  <invoke>
    <tool_name>incrementer</tool_name>
    <parameters>
        <value>42</value>
    </parameters>
  </invoke>
</function_calls>`;

async function main(): Promise<void> {
  const registry = ToolRegistry.of(Counter);
  for (const info of registry.toolInfos()) console.log(formats.xml.describeTool(info));
  console.log(await new Dispatcher({ registry }).respond(formats.xml, SCRIPTED_REPLY));
}

void main();

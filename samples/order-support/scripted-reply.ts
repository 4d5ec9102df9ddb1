/** Written for this sample; no model produced it. Its fourth call is invalid. */
export const SCRIPTED_REPLY = `I will check both orders and the stock, then ship.
<function_calls>
<invoke><tool_name>findOrder</tool_name><parameters><id>A-1042</id></parameters></invoke>
<invoke><tool_name>findOrder</tool_name><parameters><id>A-1043</id></parameters></invoke>
<invoke><tool_name>checkStock</tool_name><parameters><sku>LAMP-7</sku></parameters></invoke>
<invoke><tool_name>shipOrder</tool_name><parameters>
  <id>1043</id>
  <address><street>5 Quay Road</street><town>Cork</town><country>Ireland</country></address>
</parameters></invoke>
<invoke><tool_name>shipOrder</tool_name><parameters>
  <id>A-1042</id>
  <address><street>5 Quay Road</street><city>Cork</city><country>IE</country></address>
  <speed>express</speed>
</parameters></invoke>
<invoke><tool_name>addNote</tool_name><parameters>
  <id>A-1042</id><note>Upgraded to express.</note>
</parameters></invoke>
</function_calls>`;

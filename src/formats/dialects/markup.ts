/** The start of a DeepSeek tag's name. V4.1 has a space after it, and servers vary the bars. */
export const DSML = '[｜|]{1,2} ?DSML ?[｜|]{1,2} ?';

/** Llama writes calls with no marker, as the whole reply: in JSON, or as a Python list. */
export const UNMARKED_JSON = String.raw`\s*\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[\w.-]+",\s*"parameters":`;
export const UNMARKED_PYTHON = String.raw`\s*\[[\w.]+\(\s*(?:\w+\s*=|\)[,\]])`;

/**
 * How a call starts in each known dialect. A pattern asks for more than the opening tag wherever
 * prose could mention that tag. None can backtrack further than one run of white space or one name.
 */
const OPENINGS: Record<string, RegExp> = {
  // MiniMax M3 comes first, since its markup holds Hermes's and Anthropic's tags.
  minimaxM3: /\]<\]minimax\[>\[<(?:tool_call|invoke)/,
  qwenCoder: /<tool_call>\s*<?function[=>]|<function=[\w.-]+>\s*<(?:parameter=|\/function>)/,
  hermes: /<tool_call>\s*(?:```\w*\s*)?(?:\[\s*)?\{/,
  glm: /<tool_call>\s*[\w.-]+\s*<\/?\w|<\/arg_key>\s*<arg_value>/,
  deepseek: new RegExp(`<[｜|]tool▁calls?▁begin[｜|]>|<${DSML}`),
  kimi: /<\|tool_calls?(?:_section)?_begin\|>|<\|open\|> ?(?:tools ?<\|sep\|>|call tool=)/,
  mistral: /\[TOOL_CALLS\]\s*(?:\[\s*\{|[\w.-]+(?:\{|\[(?:ARGS|CALL_ID)\]))/,
  minimax: /<minimax:tool_call>\s*<invoke/,
  xml: /<invoke name=["'][\w.-]+["']\s*\/?>|<invoke>\s*<tool_name>/,
  muse: /<atem:(?:function_calls>\s*<|invoke name=)/,
  gemma: /(?:<\|tool_call>|<start_function_call>)\s*call:|```tool_code\s/,
  harmony:
    /(?:<\|start\|>assistant|<\|channel\|>\w+) ?to=\w|^ ?to=[\w.-]+ ?<\|(?:channel|constrain)\|>|(?:commentary|assistant) ?to=functions\.[\w.-]+(?: \w+)? ?\{/,
  llama:
    /<\|(?:python_tag|python_start|tool_call_start)\|>|<function=[\w.-]+>\s*\{|<function_calls>\s*[\w.]+\(/,
  cohere: /<\|START_ACTION\|>/,
  nemotron: /<TOOLCALL>\s*[[{]/,
  internlm: /<\|action_start\|>/,
  apertus: /<\|tools_prefix\|>/,
  plamo: /<\|plamo:begin_tool_request/,
  inkling: /<\|content_invoke_tool_(?:json|text)\|>/,
  step: /<｜tool_calls?_begin｜>|<steptml:invoke /,
  gigachat: /function call(?:<\|role_sep\|>)?\s*\{\s*"name"/,
  phi: /functools\[\s*\{/,
  minicpm: /<function name=["'][\w.-]+["']>\s*<(?:param |\/function>)/,
  // Many makers rename the tag, as in <longcat_tool_call>, <ifm|tool_calls> or <|tool_call|>.
  other:
    /<[\w:|]{0,20}(?:tool|function)_?calls?[\w:|]{0,20}>\s*(?:[{[]|<(?!\/)|[\w.-]{1,200}\s*[<(])/i,
};

/** What counts only as the start of the answer. */
const UNMARKED: Record<string, RegExp> = {
  llama: new RegExp(`^(?:${UNMARKED_JSON}|${UNMARKED_PYTHON})`),
  other: /^\s*(?:```(?:json)?\s*)?(?:\[\s*)?\{\s*"name":\s*"[\w.-]+",\s*"arguments":\s*\{/,
};

/** The name of the known dialect whose call markup is in the text, if there is any. */
export function findCallMarkup(text: string): string | undefined {
  const answer = afterReasoning(text);
  const known = [...Object.entries(OPENINGS), ...Object.entries(UNMARKED)];
  return known.find(([, opening]) => opening.test(answer))?.[0];
}

/** A call drafted in reasoning counts only if the model then said nothing else. */
function afterReasoning(text: string): string {
  const end = /^\s*<think(?:ing)?>[^]*?<\/think(?:ing)?>\s*(?=\S)/.exec(text);
  return end ? text.slice(end[0].length) : text;
}

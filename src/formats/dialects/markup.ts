/**
 * How a call starts in each known dialect. A pattern asks for more than the opening tag wherever
 * prose could mention that tag. None can backtrack further than one run of white space or one name.
 */
const OPENINGS: Record<string, RegExp> = {
  qwenCoder: /<tool_call>\s*<?function[=>]|<function=[\w.-]+>\s*<(?:parameter=|\/function>)/,
  hermes: /<tool_call>\s*(?:```\w*\s*)?(?:\[\s*)?\{/,
  glm: /<tool_call>\s*[\w.-]+\s*<\/?\w|<\/arg_key>\s*<arg_value>/,
  deepseek: /<[｜|]tool▁calls?▁begin[｜|]>|<[｜|]DSML[｜|]/,
  kimi: /<\|tool_call(?:s_section)?_begin\|>/,
  mistral: /\[TOOL_CALLS\]\s*(?:\[\s*\{|[\w.-]+(?:\{|\[(?:ARGS|CALL_ID)\]))/,
  minimax: /<minimax:tool_call>\s*<invoke/,
  xml: /<invoke name=["'][\w.-]+["']\s*\/?>|<invoke>\s*<tool_name>/,
  gemma: /(?:<\|tool_call>|<start_function_call>)\s*call:|```tool_code\s/,
  harmony: /(?:<\|start\|>assistant|<\|channel\|>\w+) ?to=\w/,
  llama:
    /<\|(?:python_tag|python_start|tool_call_start)\|>|<function=[\w.-]+>\s*\{|<function_calls>\s*[\w.]+\(/,
};

/** Llama also writes calls with no marker, as the whole reply: in JSON, or as a Python list. */
const UNMARKED_LLAMA =
  /^\s*(?:\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[\w.-]+",\s*"parameters":|\[[\w.]+\(\s*(?:\w+\s*=|\)[,\]]))/;

/** The name of the known dialect whose call markup is in the text, if there is any. */
export function findCallMarkup(text: string): string | undefined {
  const answer = afterReasoning(text);
  const marked = Object.entries(OPENINGS).find(([, opening]) => opening.test(answer));
  return marked?.[0] ?? (UNMARKED_LLAMA.test(answer) ? 'llama' : undefined);
}

/** A call drafted in reasoning counts only if the model then said nothing else. */
function afterReasoning(text: string): string {
  const end = /^\s*<think(?:ing)?>[^]*?<\/think(?:ing)?>\s*(?=\S)/.exec(text);
  return end ? text.slice(end[0].length) : text;
}

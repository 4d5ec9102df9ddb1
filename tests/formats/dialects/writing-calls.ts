import { python } from '../../support/literals';

const json = JSON.stringify;
const bare = (value) => (typeof value === 'string' ? value : json(value));
const each = (args, write) =>
  Object.entries(args)
    .map(([key, value]) => write(key, value))
    .join('');
const qwen = (print) => (name, args) =>
  `<tool_call>\n<function=${name}>\n${each(args, (k, v) => `<parameter=${k}>\n${typeof v === 'string' ? v : print(v)}\n</parameter>\n`)}</function>\n</tool_call>`;
const deepseek = (call) =>
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>${call}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`;

const dsml =
  (mark, start, end = start) =>
  (name, args) =>
    `${start && `<${mark}${start}>\n`}<${mark}invoke name="${name}">\n${each(args, (k, v) => `<${mark}parameter name="${k}" string="${typeof v === 'string'}">${bare(v)}</${mark}parameter>\n`)}</${mark}invoke>\n</${mark}${end}>`;

const gemma = (quote) =>
  function write(value) {
    if (typeof value === 'string') return quote + value + quote;
    if (Array.isArray(value)) return `[${value.map(write).join(',')}]`;
    if (typeof value !== 'object' || value === null) return json(value);
    const key = (name) => (/^\w+$/.test(name) ? name : write(name));
    return `{${Object.entries(value).map(([name, inner]) => `${key(name)}:${write(inner)}`)}}`;
  };

/** A label, a dialect, and one call as that model's chat template writes it. */
export const NOTATIONS = [
  [
    'Hermes',
    'hermes',
    (name, args) => `<tool_call>\n${json({ name, arguments: args })}\n</tool_call>`,
  ],
  [
    'Hermes in Python',
    'hermes',
    (name, args) => `<tool_call>\n${python({ arguments: args, name })}\n</tool_call>`,
  ],
  ['Qwen3-Coder', 'qwenCoder', qwen(json)],
  ['Qwen3-Coder in Python', 'qwenCoder', qwen(python)],
  [
    'GLM',
    'glm',
    (name, args) =>
      `<tool_call>${name}\n${each(args, (k, v) => `<arg_key>${k}</arg_key>\n<arg_value>${bare(v)}</arg_value>\n`)}</tool_call>`,
  ],
  [
    'DeepSeek V3',
    'deepseek',
    (name, args) => deepseek(`function<｜tool▁sep｜>${name}\n\`\`\`json\n${json(args)}\n\`\`\``),
  ],
  ['DeepSeek V3.1', 'deepseek', (name, args) => deepseek(`${name}<｜tool▁sep｜>${json(args)}`)],
  ['DeepSeek V3.2', 'deepseek', dsml('｜DSML｜', 'function_calls')],
  ['DeepSeek V4.1', 'deepseek', dsml('｜DSML｜ ', 'calls')],
  ['DeepSeek V4.1 with mixed tags', 'deepseek', dsml('｜｜DSML｜｜ ', 'toolcalls', 'calls')],
  ['DeepSeek V4 without its start', 'deepseek', dsml('｜DSML｜', '', 'tool_calls')],
  [
    'Kimi K3',
    'kimi',
    (name, args) =>
      `<|open|>tools<|sep|><|open|>call tool="${name}" index="1"<|sep|>${each(args, (k, v) => `<|open|>argument key="${k}" type="${typeOf(v)}"<|sep|>${bare(v)}<|close|>argument<|sep|>`)}<|close|>call<|sep|><|close|>tools<|sep|>`,
  ],
  [
    'Gemma 4',
    'gemma',
    (name, args) => `<|tool_call>call:${name}${gemma('<|"|>')(args)}<tool_call|>`,
  ],
  [
    'FunctionGemma',
    'gemma',
    (name, args) =>
      `<start_function_call>call:${name}${gemma('<escape>')(args)}<end_function_call>`,
  ],
  [
    'gpt-oss',
    'harmony',
    (name, args) =>
      `<|start|>assistant<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json(args)}<|call|>`,
  ],
  [
    'gpt-oss, recipient first',
    'harmony',
    (name, args) =>
      `<|start|>assistant to=functions.${name}<|channel|>commentary json<|message|>${json(args)}<|call|>`,
  ],
  ['Llama 3', 'llama', (name, args) => `<|python_tag|>${json({ name, parameters: args })}`],
  [
    'Llama 4',
    'llama',
    (name, args) =>
      `<|python_start|>[${name}(${Object.entries(args)
        .map(([k, v]) => `${k}=${python(v)}`)
        .join(', ')})]<|python_end|>`,
  ],
  [
    'Kimi K2',
    'kimi',
    (name, args) =>
      `<|tool_calls_section_begin|><|tool_call_begin|>functions.${name}:0<|tool_call_argument_begin|>${json(args)}<|tool_call_end|><|tool_calls_section_end|>`,
  ],
  [
    'Mistral Nemo',
    'mistral',
    (name, args) => `[TOOL_CALLS]${json([{ name, arguments: args, id: 'a1b2c3d4e' }])}`,
  ],
  [
    'Mistral Small 3.2',
    'mistral',
    (name, args) => `[TOOL_CALLS]${name}[CALL_ID]a1b2c3d4e[ARGS]${json(args)}`,
  ],
  ['Ministral 3', 'mistral', (name, args) => `[TOOL_CALLS]${name}[ARGS]${json(args)}`],
  [
    'MiniMax M2',
    'minimax',
    (name, args) =>
      `<minimax:tool_call>\n<invoke name="${name}">\n${each(args, (k, v) => `<parameter name="${k}">${bare(v)}</parameter>\n`)}</invoke>\n</minimax:tool_call>`,
  ],
] as const;

const typeOf = (value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);

/** A schema that gives each of these arguments its type. */
export const schemaOf = (args) => ({
  type: 'object',
  properties: Object.fromEntries(
    Object.entries(args).map(([key, value]) => [key, { type: typeOf(value) }]),
  ),
});

export async function collect(calls) {
  const all = [];
  for await (const call of calls) all.push(call);
  return all;
}

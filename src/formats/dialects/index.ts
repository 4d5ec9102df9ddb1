import { dialect } from './dialect';
import { hermes } from './hermes';

export type { Dialect } from './dialect';
export type { HermesFormat } from './hermes';
export { type DialectFormat, withDialect } from './with-dialect';

/** How open models write calls in their text. */
export const dialects = {
  /** JSON in `<tool_call>`: Hermes, Qwen2.5 and Qwen3. Also a whole format, with a prompt. */
  hermes,
  /** `<function=…><parameter=…>`: Qwen3-Coder and Qwen3.5. */
  qwenCoder: dialect('qwenCoder'),
  /** `<arg_key>` and `<arg_value>`: GLM-4.5 to 4.7. */
  glm: dialect('glm'),
  /** The tokens of DeepSeek R1, V3 and V3.1, and the DSML of V3.2 to V4.1. */
  deepseek: dialect('deepseek'),
  /** `<|tool_call_begin|>` of Kimi K2, and `<|open|>tools<|sep|>` of K3. */
  kimi: dialect('kimi'),
  /** `[TOOL_CALLS]`, with a list or with `[ARGS]`. */
  mistral: dialect('mistral'),
  /** `<minimax:tool_call>`: MiniMax M2. */
  minimax: dialect('minimax'),
  /** `call:name{key:value}`: Gemma 4 and FunctionGemma. */
  gemma: dialect('gemma'),
  /** `to=functions.name`: gpt-oss. */
  harmony: dialect('harmony'),
  /** JSON or a Python list of calls, as the whole reply or after a token: Llama 3 and 4. */
  llama: dialect('llama'),
};

import { transform } from 'sucrase';
import { messageOf, ToolError } from '../../core/errors';
import { excerpt } from '../../core/excerpt';
import { withinTimeLimit } from '../time-limit';
import { exceeded, type ScriptLimits } from './limits';

/** Far more than an honest script takes. Nested arrow functions can take the parser exponential time. */
const LONGEST_PARSE_MS = 1_000;

const FENCED = /^(\s*)```[a-z]*[ \t]*(\r?\n[^]*\n)[ \t]*```\s*$/i;

/** A script without its types or a Markdown fence around it. Every line keeps its number. */
export function toJavaScript(code: string, limits: ScriptLimits): string {
  if (Buffer.byteLength(code) > limits.maxSourceBytes) throw exceeded('maxSourceBytes', limits);
  const stripTypes = () =>
    transform(code.replace(FENCED, '$1$2'), {
      transforms: ['typescript'],
      disableESTransforms: true,
      keepUnusedImports: true,
    }).code;
  try {
    return withinTimeLimit(LONGEST_PARSE_MS, stripTypes);
  } catch (error) {
    const { loc } = error as { loc?: { line: number } };
    if (!loc) throw new ToolError('The script did not run: it is nested too deeply to be read.');
    const problem = messageOf(error).replace(/ \(\d+:\d+\)$/, '');
    throw scriptError(code, `SyntaxError: ${problem}`, loc.line);
  }
}

/** What the model reads of an exception in its script. */
export function scriptError(code: string, message: string, line: number | undefined): ToolError {
  const source = line === undefined ? undefined : code.split('\n')[line - 1];
  if (source === undefined) return new ToolError(message);
  return new ToolError(`${message}\n    at line ${line}: ${excerpt(source.trim(), 200)}`);
}

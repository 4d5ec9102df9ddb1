// A script as the model wrote it, made into the body of a function. Every line keeps its number.
import { transform } from 'sucrase';
import { excerpt, messageOf, withinTimeLimit } from '../../extend';
import { ToolError } from '../../index';
import { exceeded, type ScriptLimits } from './limits';

/** Parsing stops after this, since nested arrow functions can take the parser exponential time. */
const LONGEST_PARSE_MS = 1_000;

const FENCED = /^(\s*)```[a-z]*[ \t]*(\r?\n[^]*\n)[ \t]*```\s*$/i;
const LEADING_COMMENTS = /^(?:\s|\/\/.*\n|\/\*[^]*?\*\/)*/;
const STARTS_FUNCTION = /^(?:async\b|function\b|\()/;
const LAST_SEMICOLON = /;(?=[ \t]*(?:\/\/.*)?$)/;

/**
 * The use of a method that needs locale data. QuickJS has none and answers wrongly, and the sandbox
 * freezes the prototypes, so such a method cannot be replaced by one that throws.
 */
const LOCALE_METHOD =
  /(?:\.|\[["'`])(localeCompare|toLocale(?:Date|Time)?String|toLocale(?:Lower|Upper)Case(?!\(\)))\b/g;

export const NO_LOCALES =
  'There is no Intl, toLocale…String or localeCompare. Use toISOString, the UTC methods, toFixed and <.';

/** A script without its types or a Markdown fence around it. Throws for one that cannot run as meant. */
export function toJavaScript(code: string, limits: ScriptLimits): string {
  if (Buffer.byteLength(code) > limits.maxSourceBytes) throw exceeded('maxSourceBytes', limits);
  function read() {
    const script = stripTypes(code.replace(FENCED, '$1$2'));
    assertNoLocale(script, code);
    return returningItself(script);
  }
  try {
    return withinTimeLimit(LONGEST_PARSE_MS, read);
  } catch (error) {
    if (error instanceof ToolError) throw error;
    const line = lineOf(error);
    if (!line) throw new ToolError('The script did not run: it is nested too deeply to be read.');
    throw scriptError(code, `SyntaxError: ${messageOf(error).replace(/ \(\d+:\d+\)$/, '')}`, line);
  }
}

function assertNoLocale(script: string, code: string): void {
  // A NUL after the dot breaks code and leaves a string or a comment whole, so the parser tells them apart.
  const marked = script.replace(LOCALE_METHOD, (use) => `${use[0]}\0${use.slice(1)}`);
  const line = marked === script ? undefined : syntaxErrorIn(marked);
  if (line) throw scriptError(code, `The script did not run. ${NO_LOCALES}`, line);
}

/** A script that is one function, called or not, returns it or its result. The guest calls a function. */
function returningItself(script: string): string {
  const comments = LEADING_COMMENTS.exec(script)![0];
  const rest = script.slice(comments.length).trimEnd();
  if (!STARTS_FUNCTION.test(rest)) return script;
  const expression = [rest, rest.replace(LAST_SEMICOLON, '')].find(isOneFunction);
  return expression ? `${comments}return (${expression}\n);` : script;
}

function isOneFunction(source: string): boolean {
  // As an expression, a declaration would be called with a `(…)` that follows it. A method cannot be.
  const asMethod = source.replace(/^(async\s+)?function\s+(?=[\w$])/, '$1');
  return !syntaxErrorIn(asMethod === source ? `(${source}\n)` : `({${asMethod}\n})`);
}

function stripTypes(source: string): string {
  const options = { disableESTransforms: true, keepUnusedImports: true };
  return transform(source, { ...options, transforms: ['typescript'] }).code;
}

/** The line of the first syntax error, if there is one. */
function syntaxErrorIn(source: string): number | undefined {
  try {
    stripTypes(source);
    return undefined;
  } catch (error) {
    const line = lineOf(error);
    if (line) return line;
    throw error;
  }
}

const lineOf = (error: unknown) => (error as { loc?: { line: number } }).loc?.line;

/** What the model reads of an exception in its script. */
export function scriptError(code: string, message: string, line: number | undefined): ToolError {
  const source = line === undefined ? undefined : code.split('\n')[line - 1];
  if (source === undefined) return new ToolError(message);
  return new ToolError(`${message}\n    at line ${line}: ${excerpt(source.trim(), 200)}`);
}

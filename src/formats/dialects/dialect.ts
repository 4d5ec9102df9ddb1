import type { CallStream, ToolCall } from '../../core/tool-call';
import type { ToolLookup } from '../../core/format';
import { readWholeLiteral } from '../../json/literal';
import type { JsonType, SchemaShape } from '../../json/schema-shape';
import { excerpt, quote, wrongArgument } from '../../runtime/messages';
import { overBudget, ReplyBudget, TextBuffer } from '../calls/read-call';
import { type Events, subscribe, textOfPiece } from '../calls/streamed-reply';
import {
  readBlank,
  type ShapeOf,
  shapesOf,
  takesAsString,
  UnreadableCall,
} from '../calls/text-call';
import { type Grammar, GRAMMARS } from './grammars';
import { Cursor, type Parameter, type WrittenCall } from './readers';

/** How one family of open models writes calls in its text. */
export interface Dialect {
  /** Its key in `dialects`. */
  readonly name:
    | 'hermes'
    | 'qwenCoder'
    | 'glm'
    | 'deepseek'
    | 'kimi'
    | 'mistral'
    | 'minimax'
    | 'gemma'
    | 'harmony'
    | 'llama';
  /** The calls in a reply's text. Without `tools`, values that the dialect leaves untyped stay text. */
  parse(text: string, tools?: ToolLookup): ToolCall[];
  /** The same calls, once the last piece has come: until then, any may prove to be reasoning. */
  stream(pieces: AsyncIterable<string> | Iterable<string>, tools?: ToolLookup): CallStream;
}

export function dialect(name: Dialect['name']): Dialect {
  function parse(text: string, tools?: ToolLookup): ToolCall[] {
    if (typeof text !== 'string')
      throw wrongArgument(`dialects.${name}.parse needs the reply's text`, text);
    return scanReply(GRAMMARS[name], text, tools).calls;
  }

  async function* read(pieces: Events<unknown>, tools?: ToolLookup) {
    const [text, budget] = [new TextBuffer(), new ReplyBudget()];
    for await (const given of pieces) {
      const piece = textOfPiece(`dialects.${name}`, given);
      text.add(piece);
      budget.add(piece.length);
      if (budget.excess) break;
    }
    yield* parse(text.toString(), tools);
  }

  return { name, parse, stream: (pieces, tools) => read(subscribe(name, pieces), tools) };
}

/** The calls in a reply's text, and the text without them. */
interface ScannedReply {
  calls: ToolCall[];
  prose: string;
}

const THOUGHT = /<think(?:ing)?>|\[THINK\]|◁think▷|<\|channel>|<\|open\|> ?think ?<\|sep\|>/;
const END_OF_THOUGHT =
  /<\/think(?:ing)?>|\[\/THINK\]|◁\/think▷|<channel\|>|<\|close\|> ?think ?<\|sep\|>/;
const IN_BACKTICKS = /(?<=(?:^|[\s("'*])`)/;
const LINE_START = '(?<![^\\n])[ \\t]*';
const FENCE = new RegExp(`${LINE_START}(?:\`{3,}(?![^\`\\n]*\`)|~{3,})`);

export function scanReply(grammar: Grammar, text: string, tools: ToolLookup = []): ScannedReply {
  const budget = new ReplyBudget();
  budget.add(text.length);
  let runs: Run[];
  try {
    runs = budget.excess ? [] : findRuns(grammar, text);
  } catch (error) {
    if (!(error instanceof UnreadableCall)) throw error;
    // One broken call refuses them all: its end is a guess, so the others may be its values.
    const message = `${error.message} No call of this reply ran. Send them again, as ${grammar.layout}.`;
    return { calls: [{ name: '', error: { code: error.code, message } }], prose: text };
  }
  const written = runs.flatMap((run) => run.calls);
  written.forEach(() => budget.addCall());
  if (budget.excess) return { calls: [overBudget({ name: '' }, budget.excess)], prose: text };

  const shapeOf = shapesOf(tools);
  const between = [...runs, undefined].map((run, index) =>
    text.slice(runs[index - 1]?.end, run?.start),
  );
  return { calls: written.map((call) => typedCall(call, shapeOf)), prose: between.join('') };
}

/** Calls that stand together, and where. */
interface Run {
  calls: WrittenCall[];
  start: number;
  end: number;
}

/** The calls that the model means: not those that it thinks about, quotes, or writes after a result. */
function findRuns(grammar: Grammar, text: string): Run[] {
  const marks = marksOf(grammar);
  let runs: Run[] = [];
  let stray: string | undefined;
  for (let mark; (mark = marks.exec(text));) {
    const { wholeThought, thought, endOfThought, fence, result, part } = mark.groups!;
    if (wholeThought) continue;
    if (thought) {
      marks.lastIndex = after(END_OF_THOUGHT, text, marks.lastIndex) ?? text.length;
    } else if (fence) {
      const closer = new RegExp(`${LINE_START}${fence.trim()[0]}{${fence.trim().length}}`);
      marks.lastIndex = after(closer, text, marks.lastIndex) ?? text.length;
      if (END_OF_THOUGHT.test(text.slice(mark.index, marks.lastIndex))) runs = [];
    } else if (endOfThought) {
      // All so far was reasoning: some chat templates put the start of a thought in the prompt.
      [runs, stray] = [[], undefined];
    } else if (result) {
      // The rest is quoted or made up. If it ends a thought, then so far all was reasoning.
      if (after(END_OF_THOUGHT, text, marks.lastIndex)) return [];
      break;
    } else if (part) {
      stray ??= part;
    } else {
      const [, read] = grammar.notations.find((_, n) => mark.groups![`opening${n}`] !== undefined)!;
      const cursor = new Cursor(text, marks.lastIndex);
      runs.push({ start: mark.index, calls: read(cursor), end: cursor.at });
      marks.lastIndex = cursor.at;
    }
  }
  if (stray && runs.length > 0) {
    throw new UnreadableCall(`${stray} stands outside a call, so a call or a value is not whole.`);
  }
  return runs;
}

/** Finds whatever matters in prose. A mark that starts a span of code is only being named. */
function marksOf({ notations, result, stray, thought }: Grammar): RegExp {
  const patterns = {
    ...(thought && { wholeThought: thought }),
    thought: THOUGHT,
    endOfThought: END_OF_THOUGHT,
    fence: FENCE,
    result,
    ...Object.fromEntries(notations.map(([opening], n) => [`opening${n}`, opening])),
    part: stray,
  };
  const groups = Object.entries(patterns).map(([name, { source }]) => `(?<${name}>${source})`);
  return new RegExp(`(?!${IN_BACKTICKS.source})(?:${groups.join('|')})`, 'g');
}

function after({ source }: RegExp, text: string, start: number): number | undefined {
  const pattern = new RegExp(source, 'g');
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

function typedCall({ arguments: args, ...call }: WrittenCall, shapeOf: ShapeOf): ToolCall {
  if (typeof args === 'string') return { ...call, arguments: args };
  try {
    return { ...call, arguments: typedArguments(args, shapeOf(call.name)) };
  } catch (error) {
    if (!(error instanceof UnreadableCall)) throw error;
    return { ...call, error: { code: error.code, message: error.message } };
  }
}

const AS_ONE_OBJECT = 'write one JSON object in place of all the parameter tags.';

const TYPES: Record<string, JsonType> = {
  '"': 'string',
  '[': 'array',
  '{': 'object',
  t: 'boolean',
  f: 'boolean',
  n: 'null',
};

/**
 * Parameters as JSON text, typed by the tool's schema. As text they keep every digit and every
 * repeated key for the dispatcher to judge.
 */
function typedArguments(parameters: Parameter[], tool: SchemaShape | undefined): string {
  const shape = tool?.narrow(Object.fromEntries(parameters.map(({ key, text }) => [key, text])));
  const members = parameters.map(
    (one) => `${JSON.stringify(one.key)}:${typedValue(one, shape?.property(one.key))}`,
  );
  return `{${members.join(',')}}`;
}

function typedValue({ key, text, isString }: Parameter, shape: SchemaShape | undefined): string {
  const refusal = (problem: string) => new UnreadableCall(`${excerpt(key, 120)}: ${problem}`);
  const asString = JSON.stringify(text);
  if (isString) return asString;
  const { json } = readWholeLiteral(text);
  if (isString === false) {
    if (json === undefined) throw refusal('it is marked as JSON, and is not.');
    return json;
  }
  // Without a schema a value stays text, which loses nothing.
  if (!shape) return asString;
  if (text.trim() === '') return JSON.stringify(readBlank(text, shape));
  if (json === undefined) return asString;

  const type = TYPES[json[0]!] ?? 'number';
  const { types } = shape;
  const fits = !types || types.has(type) || (type === 'number' && types.has('integer'));
  if (!fits || type === 'string') return asString;
  if (!takesAsString(shape, text)) return json;
  // An ambiguous number stays text, which loses nothing. Others are refused: "false" is truthy.
  if (type === 'number') return asString;
  throw refusal(
    `${quote(text, 40)} could be text or a JSON ${type}. To say which, ${AS_ONE_OBJECT}`,
  );
}

// What XML and the dialects share, since both find calls in a reply's text.
import { findInfo, type ToolLookup } from '../../core/format';
import type { ToolCall } from '../../core/tool-call';
import { modernise } from '../../json/modernise';
import { SchemaShape, valuesOf, type JsonType } from '../../json/schema-shape';

/** Abandons the reading of one call. The model reads the message. */
export class UnreadableCall extends Error {
  constructor(
    message: string,
    readonly code: NonNullable<ToolCall['error']>['code'] = 'malformed_call',
  ) {
    super(message);
  }
}

export type ShapeOf = (tool: string) => SchemaShape | undefined;

/** Gives each tool's types, for a format that writes all values as text. Each is worked out once. */
export function shapesOf(tools: ToolLookup = []): ShapeOf {
  const shapes = new Map<string, SchemaShape>();
  return (tool) => {
    const info = shapes.has(tool) ? undefined : findInfo(tools, tool);
    if (info) shapes.set(tool, SchemaShape.of(modernise(info.parameters)));
    return shapes.get(tool);
  };
}

/** What blank text can stand for, where it is not an empty string. */
const EMPTY: [JsonType, () => unknown][] = [
  ['array', () => []],
  ['object', () => ({})],
  ['null', () => null],
];

/** No string in one of these formats is also JSON. */
const NEVER_JSON = new Set(['date', 'date-time', 'time', 'duration', 'email', 'uri', 'uuid']);

/** The value that blank text stands for. */
export function readBlank(text: string, shape: SchemaShape): unknown {
  const { types } = shape;
  if (takesAsString(shape, text) || (types?.has('array') && types.has('object'))) return text;
  const empty = EMPTY.find(([type]) => types?.has(type));
  return empty ? empty[1]() : text;
}

/** Whether the schema may take this text as a string. */
export function takesAsString({ branches }: SchemaShape, text: string): boolean {
  return branches.some(
    (branch) =>
      [branch.type ?? 'string'].flat().includes('string') &&
      !NEVER_JSON.has(branch.format as string) &&
      (valuesOf(branch)?.includes(text) ?? true),
  );
}

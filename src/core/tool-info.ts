import type { StandardSchemaV1 } from '@standard-schema/spec';

/** A JSON Schema, draft 2020-12 unless its `$schema` says otherwise. */
export interface JsonSchema {
  [keyword: string]: unknown;
}

/** How a tool may be scheduled beside other calls. It is never sent to a model. */
export enum ExecutionMode {
  /** Starts when all earlier calls have ended, and runs alone. */
  Sequential = 'sequential',
  /** Read-only: may run beside other parallel calls. */
  Parallel = 'parallel',
}

/** MCP's `destructiveHint`, `idempotentHint` and `openWorldHint`. */
export interface ToolHints {
  /** It may delete or overwrite something. */
  destructive?: boolean;
  /** A second call with the same arguments changes nothing more. */
  idempotent?: boolean;
  /** It reaches beyond the application, as a web search does. */
  openWorld?: boolean;
}

/** What a model is told about a tool, and how the tool may be scheduled. */
export class ToolInfo {
  readonly executionMode: ExecutionMode;
  /** Labels to `filter` by. They are never sent to a model. */
  readonly tags: readonly string[];
  /** A JSON Schema of what the tool returns. It is enforced only if it came from an `output` option. */
  readonly output?: JsonSchema;
  /** A name for people, which an MCP client may show. */
  readonly title?: string;
  /** What an MCP client is told of the tool's effects. They change nothing in toolbind. */
  readonly hints?: ToolHints;
  /**
   * By parameter, the name of a type that JSON Schema has no word for, such as `i32`.
   * @internal
   */
  declare readonly typeNames: Readonly<Record<string, string>> | undefined;

  constructor(
    readonly name: string,
    readonly description: string,
    /** A JSON Schema of the arguments object. */
    readonly parameters: JsonSchema = { type: 'object', properties: {} },
    options: Partial<Pick<ToolInfo, 'executionMode' | 'tags' | 'output' | 'title' | 'hints'>> = {},
  ) {
    this.executionMode = options.executionMode ?? ExecutionMode.Sequential;
    // Where no compiler checks types, one tag comes as a string, which would spread into letters.
    this.tags = typeof options.tags === 'string' ? [options.tags] : [...(options.tags ?? [])];
    this.output = options.output;
    this.title = options.title;
    this.hints = options.hints && { ...options.hints };
  }

  /** A copy with another execution mode. */
  withExecutionMode(executionMode: ExecutionMode): ToolInfo {
    const { parameters, output } = this;
    return changedInfo(this, {
      executionMode,
      parameters: copyOf(parameters),
      output: output && copyOf(output),
    });
  }

  /** A deep copy. A Standard Schema, such as zod's, is shared. */
  clone(): ToolInfo {
    return this.withExecutionMode(this.executionMode);
  }

  /** Only what a model may see. */
  toJSON(): { name: string; description: string; parameters: JsonSchema } {
    return { name: this.name, description: this.description, parameters: this.parameters };
  }
}

/**
 * The tag of a tool that belongs to one view, such as `search_tools`. No other process has that
 * view, so the tool is never sent to a worker.
 */
export const VIEW_TOOL = 'toolbind:view';

/** A deep copy. A Standard Schema is shared instead, since a JSON copy would lose its validation. */
const copyOf = (schema: JsonSchema): JsonSchema =>
  isLibrarySchema(schema) ? schema : (JSON.parse(JSON.stringify(schema)) as JsonSchema);

/**
 * Whether this is a Standard Schema, and not JSON Schema. What `z.toJSONSchema()` gives is the
 * latter, though it hides a `~standard` property.
 * @internal
 */
export function isLibrarySchema(schema: unknown): schema is StandardSchemaV1 {
  const object = Object(schema) as object;
  if (!('~standard' in object)) return false;
  const isPlain = Object.getPrototypeOf(Object.getPrototypeOf(object) ?? {}) === null;
  return !isPlain || Object.keys(object).includes('~standard');
}

/**
 * A shallow copy of `info` with other members.
 * @internal
 */
export function changedInfo(info: ToolInfo, changes: Partial<ToolInfo>): ToolInfo {
  const { name, description, parameters, ...options } = { ...info, ...changes };
  return withTypeNames(new ToolInfo(name, description, parameters, options), info.typeNames);
}

/**
 * Sets `typeNames` so that it is not enumerable, and stays out of copies and comparisons.
 * @internal
 */
export function withTypeNames(info: ToolInfo, typeNames: ToolInfo['typeNames']): ToolInfo {
  return Object.defineProperty(info, 'typeNames', { value: typeNames });
}

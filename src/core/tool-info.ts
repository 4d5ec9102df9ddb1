import type { JsonSchema } from './json-schema';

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
  /** A JSON Schema of what the tool returns, if that is declared. */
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
    const { name, description, parameters, tags, output, title, hints } = this;
    const options = { executionMode, tags, output: output && copyOf(output), title, hints };
    const copy = new ToolInfo(name, description, copyOf(parameters), options);
    return withTypeNames(copy, this.typeNames);
  }

  /** A deep copy. */
  clone(): ToolInfo {
    return this.withExecutionMode(this.executionMode);
  }

  /** Only what a model may see. */
  toJSON(): { name: string; description: string; parameters: JsonSchema } {
    return { name: this.name, description: this.description, parameters: this.parameters };
  }
}

const copyOf = (schema: JsonSchema) => JSON.parse(JSON.stringify(schema)) as JsonSchema;

/** @internal */
export function withTypeNames(info: ToolInfo, typeNames: ToolInfo['typeNames']): ToolInfo {
  return Object.defineProperty(info, 'typeNames', { value: typeNames });
}

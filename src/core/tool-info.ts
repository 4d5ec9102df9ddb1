import type { JsonSchema } from './json-schema';

/** How a tool may be scheduled beside other calls. It is never sent to a model. */
export enum ExecutionMode {
  /** Starts when all earlier calls have ended, and runs alone. */
  Sequential = 'sequential',
  /** Read-only: may run beside other parallel calls. */
  Parallel = 'parallel',
}

/** What a model is told about a tool, and how the tool may be scheduled. */
export class ToolInfo {
  readonly executionMode: ExecutionMode;
  /** Labels to `filter` by. They are never sent to a model. */
  readonly tags: readonly string[];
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
    options: { executionMode?: ExecutionMode; tags?: readonly string[] } = {},
  ) {
    this.executionMode = options.executionMode ?? ExecutionMode.Sequential;
    // Where no compiler checks types, one tag comes as a string, which would spread into letters.
    this.tags = typeof options.tags === 'string' ? [options.tags] : [...(options.tags ?? [])];
  }

  /** A copy with another execution mode. */
  withExecutionMode(executionMode: ExecutionMode): ToolInfo {
    const parameters = JSON.parse(JSON.stringify(this.parameters)) as JsonSchema;
    const options = { executionMode, tags: this.tags };
    const copy = new ToolInfo(this.name, this.description, parameters, options);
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

/** @internal */
export function withTypeNames(info: ToolInfo, typeNames: ToolInfo['typeNames']): ToolInfo {
  return Object.defineProperty(info, 'typeNames', { value: typeNames });
}

import { ToolDefinitionError } from '../../core/errors';
import { holdsLibrarySchema, type JsonSchema } from '../../core/json-schema';
import type { ToolInfo } from '../../core/tool-info';

/** A tool's JSON Schema. Only a registry can make one of a zod schema. */
export function parametersOf({ name, parameters }: ToolInfo): JsonSchema {
  if (!holdsLibrarySchema(parameters)) return parameters;
  throw new ToolDefinitionError(
    `${name} cannot be described: its parameters hold a zod or other Standard Schema. Register ` +
      'the tool, and describe what registry.toolInfos() gives.',
  );
}

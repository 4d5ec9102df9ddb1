import type { Tool as McpTool } from '@modelcontextprotocol/server';
import { isRecord, type JsonSchema } from '../../core/json-schema';
import { ExecutionMode } from '../../core/tool-info';
import type { Tool } from '../../registry/tool';

/** A tool as `tools/list` gives it. */
export function describeTool(tool: Tool): McpTool {
  const { name, title, description, parameters, executionMode, hints = {} } = tool.info;
  const output = outputSchemaOf(tool);
  return {
    name,
    title,
    description,
    inputSchema: { ...withObjectProperties(parameters), type: 'object' },
    outputSchema: output && withObjectProperties(output),
    annotations: {
      readOnlyHint: executionMode === ExecutionMode.Parallel,
      destructiveHint: hints.destructive,
      idempotentHint: hints.idempotent,
      openWorldHint: hints.openWorld,
    },
  };
}

/** A client rejects a result that departs from `outputSchema`, so only a checked one is sent. */
export function outputSchemaOf({ info, checkOutput }: Tool): JsonSchema | undefined {
  return checkOutput && info.output;
}

/** Clients on version 1 of the SDK drop the whole list if a property's schema is a boolean. */
function withObjectProperties(schema: JsonSchema): JsonSchema {
  if (!isRecord(schema.properties)) return schema;
  const properties = Object.entries(schema.properties).map(([key, property]): [string, unknown] => {
    if (typeof property !== 'boolean') return [key, property];
    return [key, property ? {} : { not: {} }];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}

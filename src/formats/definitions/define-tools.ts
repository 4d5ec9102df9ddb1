import { ToolDefinitionError } from '../../core/errors';
import type { JsonSchema } from '../../core/json-schema';
import { modernise } from '../../core/modernise';
import type { ToolInfo } from '../../core/tool-info';
import { inlineReferences } from './inline-references';
import { objectRoot } from './object-root';
import { parametersOf } from './parameters-of';
import { Refusal } from './refusal';
import { withItems } from './with-items';

/** Options of a provider format's `describe`. */
export interface DescribeOptions {
  /**
   * Has the provider hold the model to each schema, which is rewritten to the subset that the
   * provider takes. Throws a `ToolDefinitionError` for a tool that cannot be strict.
   */
  strict?: boolean;
}

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** The schema of a tool's arguments as it is sent. */
export type ObjectSchema = { type: 'object'; [keyword: string]: Json };

export interface Definition {
  /** Bedrock refuses an empty description, and no provider needs one. */
  heading: { name: string; description?: string };
  schema: ObjectSchema;
}

/** What a schema was like before its references and its root were flattened. */
export interface Traits {
  recursive: boolean;
  /** The root has alternatives, and not all of them have the same properties. */
  keysDiffer: boolean;
}

/** A provider's own step. It gets a plain object root, and throws a `Refusal` if it must. */
export type Rewrite = (schema: JsonSchema, traits: Traits) => JsonSchema;

/** The tools with schemas that `target`, such as "OpenAI in strict mode", takes. */
export function defineTools(
  infos: readonly ToolInfo[],
  target: string,
  rewrite: Rewrite = (schema) => schema,
): Definition[] {
  const refusals: string[] = [];
  const definitions = infos.flatMap((info) => {
    const { name, description } = info;
    try {
      const inlined = inlineReferences(modernise(copy(parametersOf(info))));
      const { root, keysDiffer } = objectRoot(inlined);
      if (inlined.definitions.size > 0) root.$defs = Object.fromEntries(inlined.definitions);
      const schema = copy(rewrite(withItems(root), { recursive: inlined.recursive, keysDiffer }));
      return { heading: description.trim() ? { name, description } : { name }, schema };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.push(`${name} cannot be sent to ${target}: ${error.message}.`);
      return [];
    }
  });
  if (refusals.length > 0) throw new ToolDefinitionError(refusals.join('\n'));
  return definitions;
}

/** Plain JSON that shares nothing with the original, so the caller may change it. */
const copy = (schema: JsonSchema) => JSON.parse(JSON.stringify(schema)) as ObjectSchema;

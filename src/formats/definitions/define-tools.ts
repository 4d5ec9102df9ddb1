import { ToolDefinitionError } from '../../core/errors';
import type { JsonSchema, ToolInfo } from '../../core/tool-info';
import { holdsLibrarySchema } from '../../json/json-schema';
import { modernise } from '../../json/modernise';
import { inlineReferences, objectRoot, UnsendableSchema, withItems } from './reshape';

/** Options of a provider format's `describe`. `Extras` are the provider's own fields of a tool. */
export interface DescribeOptions<Extras = never> {
  /**
   * Has the provider hold the model to each schema, which is rewritten to the subset that the
   * provider takes. Throws a `ToolDefinitionError` for a tool that cannot be strict.
   */
  strict?: boolean;
  /** With this, a tool that cannot be strict is sent without `strict`, and reported here. */
  onNotStrict?: (name: string, reason: string) => void;
  /** With this, a tool that the provider cannot take is left out, and reported here. */
  onSkip?: (name: string, reason: string) => void;
  /** Gives further fields for a tool's definition, such as Anthropic's `cache_control`. */
  toolOptions?: (tool: ToolInfo, place: { isLast: boolean }) => Extras | undefined;
}

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** The schema of a tool's arguments as it is sent. */
export type ObjectSchema = { type: 'object'; [keyword: string]: Json };

/** One tool, ready for a format to put into its provider's shape. */
export interface Definition<Extras = never> {
  /** An empty description is left out, since Bedrock refuses it. */
  heading: { name: string; description?: string };
  schema: ObjectSchema;
  strict: boolean;
  extras?: Extras;
}

/** What a schema was like before its references and its root were flattened. */
export interface Traits {
  recursive: boolean;
  /** The root has alternatives, and not all of them have the same properties. */
  keysDiffer: boolean;
}

/** A provider's own step. It gets a plain object root, and throws an `UnsendableSchema` if it must. */
type Rewrite = (schema: JsonSchema, traits: Traits) => JsonSchema;

/** Who gets the definitions, and what it needs done to them. */
export interface Target {
  /** For messages: "OpenAI". */
  name: string;
  rewrite?: Rewrite;
  /** In place of `rewrite` under `strict`. A target without one has no strict mode. */
  rewriteStrict?: Rewrite;
}

/** The tools with schemas that `target` takes. The same tools always give the same bytes. */
export function defineTools<Extras = never>(
  infos: readonly ToolInfo[],
  target: Target,
  { strict, onNotStrict, onSkip, toolOptions }: DescribeOptions<Extras> = {},
): Definition<Extras>[] {
  const refusals: string[] = [];
  const refuse = onSkip ?? ((_name: string, reason: string) => refusals.push(reason));

  function define(info: ToolInfo, strict: boolean): Definition | undefined {
    const { name, description } = info;
    const heading = description.trim() ? { name, description } : { name };
    try {
      const schema = schemaOf(info, strict ? target.rewriteStrict : target.rewrite);
      return { heading, schema, strict };
    } catch (error) {
      if (!(error instanceof UnsendableSchema)) throw error;
      const mode = strict ? ' in strict mode' : '';
      const reason = `${name} cannot be sent to ${target.name}${mode}: ${error.message}.`;
      if (!strict || !onNotStrict) return void refuse(name, reason);
      const loose = define(info, false);
      if (loose) onNotStrict(name, reason);
      return loose;
    }
  }

  const defined = infos.flatMap((info) => {
    const definition = define(info, Boolean(strict && target.rewriteStrict));
    return definition ? { info, definition } : [];
  });
  if (refusals.length > 0) throw new ToolDefinitionError(refusals.join('\n'));
  return defined.map(({ info, definition }, index) => ({
    ...definition,
    extras: toolOptions?.(info, { isLast: index === defined.length - 1 }),
  }));
}

function schemaOf(info: ToolInfo, rewrite: Rewrite = (schema) => schema): ObjectSchema {
  const inlined = inlineReferences(modernise(copy(parametersOf(info))));
  const { root, keysDiffer } = objectRoot(inlined);
  if (inlined.definitions.size > 0) root.$defs = Object.fromEntries(inlined.definitions);
  return copy(rewrite(withItems(root), { recursive: inlined.recursive, keysDiffer }));
}

/** Plain JSON that shares nothing with the original, so the caller may change it. */
const copy = (schema: JsonSchema) => JSON.parse(JSON.stringify(schema)) as ObjectSchema;

/** A tool's JSON Schema. Only a registry can make one of a zod schema. */
export function parametersOf({ name, parameters }: ToolInfo): JsonSchema {
  if (!holdsLibrarySchema(parameters)) return parameters;
  throw new ToolDefinitionError(
    `${name} cannot be described: its parameters hold a zod or other Standard Schema. Register ` +
      'the tool, and describe what registry.toolInfos() gives.',
  );
}

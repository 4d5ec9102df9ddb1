import { ToolDefinitionError } from '../core/errors';
import { messageOf } from '../runtime/messages';

/** A mistake in a declaration, with its place first: `Orders.find, argument 2: …`. */
export function mistake({ where }: { where: string }, problem: string): ToolDefinitionError {
  return new ToolDefinitionError(`${where}: ${problem}`);
}

/** The mistake for a schema that could not be described or compiled. */
export function unusableSchema(site: { where: string }, cause: unknown): ToolDefinitionError {
  return mistake(site, `the schema cannot be used: ${messageOf(cause).replace(/\.$/, '')}.`);
}

/**
 * `items.map(build)`, which goes on after a `ToolDefinitionError` and then throws them as one, a
 * line each. Otherwise a programmer would learn of one mistake for each start.
 */
export function buildAll<Item, Built>(
  items: readonly Item[],
  build: (item: Item, index: number) => Built,
): Built[] {
  const mistakes: ToolDefinitionError[] = [];
  const built: Built[] = [];
  items.forEach((item, index) => {
    try {
      built.push(build(item, index));
    } catch (error) {
      if (!(error instanceof ToolDefinitionError)) throw error;
      mistakes.push(error);
    }
  });
  if (mistakes.length === 0) return built;
  if (mistakes.length === 1) throw mistakes[0]!;
  throw new ToolDefinitionError([...new Set(mistakes.map(({ message }) => message))].join('\n'));
}

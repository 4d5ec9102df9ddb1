import { isDeepStrictEqual } from 'node:util';
import {
  announceChange,
  hashedName,
  isRecord,
  messageOf,
  quote,
  type Tool,
  type ToolEntry,
  type ToolSet,
  validName,
} from '../../extend';
import { ToolDefinitionError } from '../../index';
import { type Definition, readDefinition } from './read-definition';

const LONGEST_NAME = 1_000;

/** Counts the names that servers have brought. See `ToolEntry.arrival`. */
let arrivals = 0;

interface Imported extends ToolEntry {
  readonly definition: Definition;
  /** Its schema failed when it was called. It is back once the server has changed it. */
  isUnusable?: true;
}

/** The usable tools among those that a server lists, under valid and distinct names. */
export class ImportedTools implements ToolSet {
  /** The server's own names for all that it lists. */
  listedNames = new Set<string>();
  #byName = new Map<string, Imported>();
  /** Those of the last list, so that reading it again does not repeat them. */
  #problems = new Set<string>();

  constructor(
    /** What each name starts with. */
    private readonly head: string,
    private readonly build: (name: string, definition: Definition) => Tool,
    private readonly report: (error: Error) => void,
  ) {}

  find(name: string): Imported | undefined {
    const imported = this.#byName.get(name);
    return imported?.isUnusable ? undefined : imported;
  }

  list(): ToolEntry[] {
    return [...this.#byName.values()].filter(({ isUnusable }) => !isUnusable);
  }

  update(listed: readonly unknown[]): void {
    const problems = new Set<string>();
    const byOwnName = indexByName(listed, problems);
    const byName = new Map<string, Imported>();
    for (const [ownName, name] of namesOf([...byOwnName.keys()], this.head)) {
      try {
        const [tool, ...twins] = byOwnName.get(ownName)!;
        if (byName.has(name) || twins.some((twin) => !isDeepStrictEqual(twin, tool))) {
          throw new Error('another of its tools has the same name');
        }
        byName.set(name, this.#entryOf(name, readDefinition(ownName, tool!)));
      } catch (error) {
        problems.add(leftOut(ownName, error));
      }
    }
    const fresh = [...problems].filter((problem) => !this.#problems.has(problem));
    [this.#byName, this.#problems] = [byName, problems];
    this.listedNames = new Set(byOwnName.keys());
    announceChange();
    for (const problem of fresh) this.report(new ToolDefinitionError(problem));
  }

  leaveOut(name: string, definition: Definition, reason: unknown): void {
    const imported = this.find(name);
    if (imported?.definition !== definition) return;
    imported.isUnusable = true;
    announceChange();
    this.report(new ToolDefinitionError(leftOut(definition.name, reason)));
  }

  /** A tool that has not changed keeps its entry, and with that its compiled schema. */
  #entryOf(name: string, definition: Definition): Imported {
    const earlier = this.#byName.get(name);
    if (earlier && isDeepStrictEqual(earlier.definition, definition)) return earlier;
    const tool = this.build(name, definition);
    const arrival = earlier?.arrival ?? arrivals++;
    return { name, origin: `the MCP tool "${name}"`, definition, arrival, tool: () => tool };
  }
}

function indexByName(listed: readonly unknown[], problems: Set<string>) {
  const byName = new Map<string, Record<string, unknown>[]>();
  for (const tool of listed) {
    const name = isRecord(tool) && typeof tool.name === 'string' ? tool.name : '';
    if (name === '' || name.length > LONGEST_NAME) {
      problems.add(leftOut(name, `its name must have from 1 to ${LONGEST_NAME} characters`));
      continue;
    }
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)!.push(tool as Record<string, unknown>);
  }
  return byName;
}

/** Where `a.b` and `a_b` meet, the one that had to be changed gets a hash, whatever their order. */
function namesOf(ownNames: string[], head: string): [ownName: string, name: string][] {
  const claims = new Map<string, number>();
  const wishes = ownNames.map((ownName) => [ownName, validName(head + ownName)] as const);
  for (const [, name] of wishes) claims.set(name, (claims.get(name) ?? 0) + 1);
  return wishes.map(([ownName, name]) => {
    const mayKeep = claims.get(name) === 1 || name === head + ownName;
    return [ownName, mayKeep ? name : hashedName(head + ownName)];
  });
}

/** The message for a tool that is left out. The reason is escaped, since it may quote the server. */
function leftOut(name: string, reason: unknown): string {
  const why = quote(messageOf(reason), 300).slice(1, -1).replaceAll('\\"', '"');
  return `The MCP tool ${quote(name, 80)} is left out: ${why.replace(/\.$/, '')}.`;
}

// Builds each tool as start-up would, and then again with what its source says.
import { existsSync } from 'node:fs';
import { ToolDefinitionError } from '../core/errors';
import type { JsonSchema } from '../core/tool-info';
import { propertiesOf } from '../json/json-schema';
import { SchemaShape, valuesOf } from '../json/schema-shape';
import { classRecords } from '../registry/class-entries';
import type { Tool, ToolEntry } from '../registry/tool';
import { excerpt } from '../runtime/messages';
import { assertCompiler } from './extract/command';
import type { Remark } from './extract/read-source';
import { isInstalled } from './load-module';
import { CommandError, printMessage } from './terminal';

/** A tool, or the mistakes that keep it from being built. */
export interface Built {
  tool?: Tool;
  mistakes: string[];
}

export interface Examined extends Built {
  entry: ToolEntry;
  /** Undefined where the source was not read, or lacks the tool's method. */
  source?: {
    /** The tool as it would be after `toolbind extract`. */
    extracted: Built;
    /** Where the tool now differs from its source. `isWrong`: a right call fails, or a wrong one passes. */
    gaps: { message: string; isWrong: boolean }[];
    remarks: Remark[];
  };
}

/** `--project`, and `false` for `--no-source`. */
export interface SourceOptions {
  project?: string;
  source?: boolean;
}

export async function examine(
  entries: readonly ToolEntry[],
  options: SourceOptions,
): Promise<Examined[]> {
  const examined = entries.map((entry) => ({ entry, ...build(entry) }));
  const remarksOf = options.source === false ? undefined : await readSource(options.project);
  if (!remarksOf) return examined;
  return examined.map((now) => {
    const extracted = build(now.entry);
    const record = recordOf(now.entry);
    const remarks = record && remarksOf.get(record);
    if (!remarks) return now;
    const gaps =
      now.tool && extracted.tool
        ? gapsBetween(now.tool.info.parameters, extracted.tool.info.parameters)
        : [];
    return { ...now, source: { extracted, gaps, remarks } };
  });
}

/** Applies the source to the loaded tools. Without `--project`, one that cannot be read is skipped. */
async function readSource(project: string | undefined) {
  if (project === undefined && !(existsSync('tsconfig.json') && isInstalled('ts-morph')))
    return undefined;
  try {
    assertCompiler('check');
    // These are imported late, since they load ts-morph.
    const { configFileOf } = await import('./extract/open-project.js');
    const { applySource } = await import('./extract/read-source.js');
    return applySource(configFileOf(project ?? 'tsconfig.json'));
  } catch (error) {
    if (project !== undefined || !(error instanceof CommandError)) throw error;
    printMessage(`The source was not read: ${error.message}`);
    return undefined;
  }
}

/** The lines of the `ToolDefinitionError` that `attempt` throws. */
export function mistakesOf(attempt: () => unknown): string[] {
  try {
    attempt();
    return [];
  } catch (error) {
    if (error instanceof ToolDefinitionError) return error.message.split('\n');
    throw error;
  }
}

function build(entry: ToolEntry): Built {
  let tool: Tool | undefined;
  const mistakes = mistakesOf(() => (tool = entry.tool()));
  return { tool, mistakes };
}

const recordOf = ({ method }: ToolEntry) =>
  method && classRecords(method.type).find(({ key }) => key === method.key);

/** What the source's types say that a tool's schema does not. */
function gapsBetween(now: JsonSchema, extracted: JsonSchema) {
  const gaps: { message: string; isWrong: boolean }[] = [];
  const seen = new Set<SchemaShape>();
  const valuesIn = ({ branches }: SchemaShape) => {
    const lists = branches.filter(({ type }) => type !== 'null').map(valuesOf);
    return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  };
  const kindsOf = ({ types }: SchemaShape) =>
    types &&
    [...types]
      .filter((type) => type !== 'null')
      .map((type) => (type === 'integer' ? 'number' : type));

  function compare(is: SchemaShape, should: SchemaShape, path: string): void {
    const report = (at: string, problem: string, isWrong = true) =>
      void gaps.push({ message: `"${at}" ${problem}.`, isWrong });
    const [values, kinds, wanted] = [valuesIn(should), kindsOf(is), kindsOf(should)];
    if (values?.length && !valuesIn(is)) {
      return report(
        path,
        `takes any value, but its type allows only ${excerpt(JSON.stringify(values), 100)}`,
      );
    }
    if (wanted && [...new Set(kinds)].sort().join() !== [...new Set(wanted)].sort().join()) {
      const isWrong = !!kinds && wanted.some((kind) => !kinds.includes(kind));
      return report(
        path,
        `is described as ${kinds?.join(' or ') ?? 'any value'}, but its type is ${wanted.join(' or ')}`,
        isWrong,
      );
    }
    if (seen.has(should)) return;
    seen.add(should);
    if (wanted?.includes('array')) compare(is.item(0), should.item(0), `${path}[]`);
    const isOpen = is.allowing('object').some((branch) => !branch.properties);
    for (const key of new Set(
      should.branches.flatMap((branch) => Object.keys(propertiesOf(branch))),
    )) {
      const at = path ? `${path}.${key}` : key;
      if (isOpen) report(at, 'is in its type, but is not described', false);
      else if (!is.declares(key)) report(at, 'has no decorator, so a model cannot send it');
      else {
        if (is.requires(key) && !should.requires(key))
          report(at, 'is required, but its type lets it be left out');
        compare(is.property(key), should.property(key), at);
      }
    }
  }

  compare(SchemaShape.of(now), SchemaShape.of(extracted), '');
  return gaps;
}

// A committed file of what each tool offers and what protects it, so that no change is unseen.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { isRecord, listOf } from '../json/json-schema';
import { tryParseJson } from '../json/parse';
import { classRecords } from '../registry/class-entries';
import type { Tool } from '../registry/tool';
import { excerpt, messageOf } from '../runtime/messages';
import { CommandError } from './terminal';

/** Users commit the file, so its shape is versioned. */
const VERSION = 1;

/** One tool's entry in the file. */
type Terms = Record<string, unknown>;

/** Whether a change of one term, from and to, takes a protection away. */
type Weakens = (before: unknown, after: unknown) => boolean;

const isGone: Weakens = (before, after) => before !== undefined && after === undefined;
const lostItem: Weakens = (before, after) =>
  listOf(before).some((item) => !listOf(after).includes(item));
const APPROVALS: unknown[] = [undefined, 'sometimes', 'always'];

const PROTECTIONS: Record<string, Weakens | undefined> = {
  mode: (_before, after) => after === 'parallel',
  approval: (before, after) => APPROVALS.indexOf(after) < APPROVALS.indexOf(before),
  preview: isGone,
  ask: isGone,
  external: isGone,
  lock: (before, after) =>
    before !== undefined && (!Array.isArray(before) || lostItem(before, after)),
  once: isGone,
  transactional: isGone,
  reconcile: isGone,
  checksOutput: isGone,
  toModel: isGone,
  secret: lostItem,
  omit: lostItem,
  guards: lostItem,
  serializers: lostItem,
};

function termsOf(tool: Tool): Terms {
  const { info, contract, method, approval, lock } = tool;
  const has = (member: unknown) => (member ? true : undefined);
  const listed = (items?: readonly string[]) => (items?.length ? items : undefined);
  const declared =
    method && classRecords(method.type).find(({ key }) => key === method.key)?.tool?.lock;
  const terms = {
    description: info.description,
    title: info.title,
    hints: info.hints,
    tags: listed(info.tags),
    mode: info.executionMode,
    route: contract?.route,
    guards: listed(contract?.guards),
    metadata: listed(contract?.metadata),
    serializers: listed(contract?.serializers),
    approval: approval ? (approval === true ? 'always' : 'sometimes') : undefined,
    preview: has(tool.preview),
    ask: has(tool.ask),
    external: has(tool.external),
    expiresInMs: tool.expiresInMs,
    lock: lock && (declared && typeof declared !== 'function' ? [declared].flat() : true),
    once: has(tool.once),
    transactional: has(tool.transactional),
    reconcile: has(tool.reconcile),
    secret: listed(tool.secret),
    omit: listed(contract?.omit),
    checksOutput: has(tool.checkOutput),
    toModel: has(tool.toModel),
    parameters: info.parameters,
    output: info.output,
  };
  return JSON.parse(JSON.stringify(terms)) as Terms;
}

const contractOf = (tools: readonly Tool[]) =>
  new Map(
    tools
      .toSorted((a, b) => (a.info.name < b.info.name ? -1 : 1))
      .map((tool) => [tool.info.name, termsOf(tool)]),
  );

export function writeContract(file: string, tools: readonly Tool[]): void {
  const contract = { version: VERSION, tools: Object.fromEntries(contractOf(tools)) };
  try {
    writeFileSync(file, `${JSON.stringify(contract, undefined, 2)}\n`);
  } catch (error) {
    throw new CommandError(`${file} cannot be written: ${messageOf(error)}`);
  }
}

/** A line for each difference between the tools and the file. Those that weaken a tool come first. */
export function contractChanges(file: string, tools: readonly Tool[]): string[] {
  const [committed, current] = [readContract(file), contractOf(tools)];
  const changes = [...new Set([...committed.keys(), ...current.keys()])].flatMap((name) => {
    const [before, after] = [committed.get(name), current.get(name)];
    if (!before || !after) return [`${name}: the tool is ${before ? 'gone' : 'new'}.`];
    return differences(before, after, []).map(({ path: [term = '', ...below], from, to }) => {
      const remark = PROTECTIONS[term]?.(from, to) ? WEAKER : term === 'metadata' ? UNCLEAR : '';
      return `${name}: ${[term, ...below].join('.')} was ${shown(from)}, and is now ${shown(to)}.${remark}`;
    });
  });
  const isWeaker = (change: string) => change.endsWith(WEAKER) || change.endsWith(UNCLEAR);
  return [...changes.filter(isWeaker), ...changes.filter((change) => !isWeaker(change))];
}

const WEAKER = ' This takes a protection away.';
const UNCLEAR = ' Guards read this, so it may take a protection away.';

const shown = (value: unknown) =>
  value === undefined ? 'absent' : excerpt(JSON.stringify(value), 200);

function differences(
  from: unknown,
  to: unknown,
  path: string[],
): { path: string[]; from: unknown; to: unknown }[] {
  if (isDeepStrictEqual(from, to)) return [];
  if (!isRecord(from) || !isRecord(to)) return [{ path, from, to }];
  const [before, after] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) =>
    differences(before.get(key), after.get(key), [...path, key]),
  );
}

function readContract(file: string): Map<string, Terms> {
  if (!existsSync(file)) return new Map();
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new CommandError(`${file} cannot be read: ${messageOf(error)}`);
  }
  const contract = tryParseJson(text.replace(/^\uFEFF/, ''));
  if (!isRecord(contract) || !isRecord(contract.tools) || typeof contract.version !== 'number') {
    throw new CommandError(
      `${file} was not written by "toolbind check --update". Name another file, or delete it.`,
    );
  }
  if (contract.version > VERSION) {
    throw new CommandError(
      `${file} has version ${contract.version}, and this toolbind reads up to ${VERSION}. Update toolbind.`,
    );
  }
  return new Map(Object.entries(contract.tools as Record<string, Terms>));
}

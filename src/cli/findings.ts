import { ToolDefinitionError } from '../core/errors';
import { isRecord, propertiesOf } from '../core/json-schema';
import type { ToolInfo } from '../core/tool-info';
import { hasWeakDescription } from '../registry/check-tool';
import type { Entry, Tool } from '../registry/tool';
import { type FormatName, FORMATS, STRICT_FORMATS } from './format-names';

/** An error stops a tool from working, a warning makes it work worse, and a note is for interest. */
export interface Finding {
  level: 'error' | 'warning' | 'note';
  message: string;
}

/** Builds each tool on its own, so that one mistake does not hide the next. */
export function buildEach(entries: readonly Entry[]): { tools: Tool[]; errors: Finding[] } {
  const tools: Tool[] = [];
  const messages = entries.flatMap((entry) => mistakesOf(() => tools.push(entry.tool())));
  return { tools, errors: messages.map((message) => ({ level: 'error', message })) };
}

export function descriptionFindings(info: ToolInfo): Finding[] {
  const undescribed = Object.entries(propertiesOf(info.parameters)).filter(
    ([, schema]) => !isRecord(schema) || !schema.description,
  );
  const problems = [
    ...(hasWeakDescription(info)
      ? ['the description is missing or very short. Say what the tool does and when to use it.']
      : []),
    ...undescribed.map(([name]) => `the parameter "${name}" has no description.`),
  ];
  return problems.map((problem) => ({ level: 'warning', message: `${info.name}: ${problem}` }));
}

/** What a tool needs from whoever calls it, and what cannot be checked before it is called. */
export function behaviourFindings({ info, ask, external, checkOutput }: Tool): Finding[] {
  const notes = [
    ask &&
      'it may ask a question, whose schema is checked only when it is asked. Where nobody can answer, the call is denied.',
    external &&
      'it runs in the client. Under toolbind call and MCP it is denied, unless approve gives its result.',
    info.output &&
      !checkOutput &&
      'its output is described but not checked, so MCP gets no outputSchema. Declare output to have both.',
  ];
  return notes.flatMap((note) =>
    note ? [{ level: 'note', message: `${info.name}: ${note}` }] : [],
  );
}

/** What a provider would refuse. Strict mode is a choice, so it is an error only if `strict`. */
export function refusals(infos: ToolInfo[], format: FormatName, strict: boolean): Finding[] {
  const refused = (strict: boolean, level: Finding['level']) =>
    mistakesOf(() => FORMATS[format].describe(infos, { strict })).map((message) => ({
      level,
      message,
    }));
  return [
    ...refused(false, 'error'),
    ...(STRICT_FORMATS.includes(format) ? refused(true, strict ? 'error' : 'note') : []),
  ];
}

/** Near enough for English in JSON. Each model counts in its own way. */
const CHARACTERS_PER_TOKEN = 4;

/** Roughly how many tokens these definitions take in every request. */
export function tokensOf(infos: readonly ToolInfo[]): number {
  const tokens = JSON.stringify(infos).length / CHARACTERS_PER_TOKEN;
  return Math.round(Number(tokens.toPrecision(2)));
}

function mistakesOf(attempt: () => unknown): string[] {
  try {
    attempt();
    return [];
  } catch (error) {
    if (error instanceof ToolDefinitionError) return error.message.split('\n');
    throw error;
  }
}

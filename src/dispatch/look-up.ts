import { Refusal } from '../core/errors';
import { resultId, type ToolCall, withoutControlToken } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import type { Tool, ToolSet } from '../registry/tool';
import { quote } from '../runtime/messages';
import { nearestName } from '../runtime/nearest-name';
import { listValues } from '../schema/describe';

/** A call as it came, with the id and name that its result will have. */
export interface ReceivedCall {
  readonly sent: ToolCall;
  readonly position: number;
  readonly id: string;
  readonly name: string;
  /** The name that the model used, if that was a stand-in such as `call_tool`. */
  readonly standIn?: string;
  readonly caller?: ToolCall['caller'];
}

const STRAY_ARGUMENTS = ['input', 'args', 'parameters', 'params', 'function'];

export function receive(
  given: ToolCall | null | undefined,
  position: number,
  unwrap?: (call: ToolCall) => ToolCall,
): ReceivedCall {
  const written = given ?? ({} as ToolCall);
  const named = withPlainName(written);
  const sent = unwrap ? unwrap(named) : named;
  const name = typeof sent.name === 'string' ? sent.name : '';
  const standIn = sent.name === written.name ? undefined : written.name;
  return { sent, position, id: resultId(written, position), name, standIn, caller: written.caller };
}

function withPlainName(call: ToolCall): ToolCall {
  const name = typeof call.name === 'string' ? withoutControlToken(call.name) : call.name;
  return name === call.name ? call : { ...call, name };
}

/** A view's tools, as the calls of one batch look them up. What takes a pass over them all is found once. */
export class KnownTools {
  #names: string[] | undefined;
  #hasSecrets: boolean | undefined;

  constructor(private readonly tools: ToolSet) {}

  /** The tool that a call names. Throws a `Refusal` if the call is not fit to be considered at all. */
  lookUp(call: ReceivedCall): Tool {
    const { sent, name } = call;
    if (sent.error) throw this.#unreadCall(sent.error, name);
    assertWellFormed(call);
    const tool = this.tools.find(name)?.tool();
    if (tool) return tool;
    throw new Refusal('unknown_tool', this.#noSuchTool(name));
  }

  /** Whether any tool has secrets. A call that names no known tool may then hold one. */
  get hasSecrets(): boolean {
    try {
      return (this.#hasSecrets ??= this.#allNames().some((name) => this.#named(name)?.secret));
    } catch {
      // Assume so if the view's filter throws. Each call reports that exception.
      return true;
    }
  }

  /** Whether a call to this name may hold secrets. A stand-in such as `call_tool` may hold any tool's. */
  mayHaveSecrets(name: string): boolean {
    const tool = this.#named(name);
    return tool && !tool.standsFor ? tool.secret !== undefined : this.hasSecrets;
  }

  #allNames(): string[] {
    return (this.#names ??= this.tools
      .list()
      .map(({ name }) => name)
      .sort());
  }

  #named(name: string): Tool | undefined {
    try {
      return this.tools.find(name)?.tool();
    } catch {
      // A tool that is declared wrongly is reported when it is called.
      return undefined;
    }
  }

  /** A malformed call may name no tool either. The model is told both, and saves a round. */
  #unreadCall({ code, message }: NonNullable<ToolCall['error']>, name: string): Refusal {
    const isUnknown = code === 'malformed_call' && name !== '' && !this.tools.find(name);
    return new Refusal(code, isUnknown ? `${message} ${this.#noSuchTool(name)}` : message);
  }

  #noSuchTool(name: string): string {
    return `There is no tool named ${quote(name, 80)}. ${hint(name, this.tools, this.#allNames())}`;
  }
}

function assertWellFormed({ sent, name }: ReceivedCall): void {
  // A provider's own call also has a `name`, and would run as if it had no arguments.
  const stray = sent.arguments === undefined && STRAY_ARGUMENTS.find((key) => key in sent);
  if (stray) {
    throw new Refusal(
      'malformed_call',
      `The call has "${stray}" in place of "arguments". A provider's calls need its format's parse().`,
    );
  }
  if (name === '') throw new Refusal('malformed_call', 'The call names no tool.');
}

/**
 * A model follows a suggestion, and a write with a similar name may do something else, such as
 * cancel another store's order. So a write is suggested only for another spelling of its own name.
 */
function hint(name: string, tools: ToolSet, known: readonly string[]): string {
  if (known.length === 0) return 'No tools are available.';
  const nearest = nearestName(name, known);
  const isRead = (found: string) =>
    tools.find(found)?.tool().info.executionMode === ExecutionMode.Parallel;
  if (nearest && (wordsOf(nearest) === wordsOf(name) || isRead(nearest))) {
    return `Did you mean "${nearest}"?`;
  }
  return `The tools are ${listValues(known, 'and', 20)}.`;
}

/** A name without its case, its separators, a plural, or a prefix that models know from training. */
function wordsOf(name: string): string {
  return name
    .toLowerCase()
    .replace(/^(?:functions?|default_api)[.:/]/, '')
    .replace(/[\s_.-]|s$/g, '');
}

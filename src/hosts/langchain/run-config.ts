// What a tool can learn of its graph, its thread and its messages from the config that it is given.
import { randomUUID } from 'node:crypto';
import { AIMessage, type BaseMessage, HumanMessage } from '@langchain/core/messages';
import type { ToolRunnableConfig } from '@langchain/core/tools';
import { generatedId } from '../../extend';
import { turnAfter, type TurnMark } from '../hosted-call';

type Configurable = {
  thread_id?: string | number;
  /** Names the graph's task, and is the same when that is run again. */
  checkpoint_ns?: string;
  /** The id of the step that the task is in, for its own graph and for each around it. */
  checkpoint_map?: Record<string, string>;
  __pregel_checkpointer?: unknown;
  /** True in the first step of a run that goes on from a checkpoint. */
  __pregel_resuming?: boolean;
  __pregel_scratchpad?: {
    currentTaskInput?: { lg_tool_call?: unknown };
    /** The values that the task has taken, and those that were sent under its interrupt's id. */
    resume?: unknown[];
    /** A value that was sent to all tasks, until one of its interrupts takes it. */
    nullResume?: unknown;
  };
};

/** A tool's config, with what LangGraph adds to it. */
export type RunConfig = ToolRunnableConfig<Configurable, unknown> & {
  /** The config of the graph's task, which all calls of that task share. */
  config?: object;
  interrupt?: (value: unknown) => unknown;
  writer?: object;
  state?: { messages?: unknown };
};

/** Where in a run a node's work is. */
export type Task = Pick<Configurable, 'checkpoint_ns' | 'checkpoint_map'>;

const runIds = new WeakMap<object, string>();

export function threadOf({ configurable }: RunConfig): string | undefined {
  return configurable?.thread_id == null ? undefined : String(configurable.thread_id);
}

/**
 * Names the graph's run, which has no id but a stream writer of its own. Outside a
 * graph nothing tells runs apart, so all calls to one set of tools count as one.
 */
export function runIdOf({ writer }: RunConfig, toolSet: object): string {
  const run = writer ?? toolSet;
  if (!runIds.has(run)) runIds.set(run, generatedId(randomUUID()));
  return runIds.get(run)!;
}

/**
 * Whether the `other` task ran before this task's subgraph was entered again, as by a `retryPolicy`.
 * LangGraph adds a number to `checkpoint_ns` for each entry but the first.
 */
export function isOfEarlierEntry(other: Task, { configurable }: RunConfig): boolean {
  const [own, others] = [configurable?.checkpoint_ns ?? '', other.checkpoint_ns ?? ''];
  return [...own.matchAll(/(?<=\|)\d+\|/g)].some(({ 0: entry, index }) => {
    const outerTask = own.slice(0, index);
    return others.startsWith(outerTask) && !others.startsWith(outerTask + entry);
  });
}

/** Whether a graph has gone on from the step of the `other` task, which is then not running beside this one. */
export function isOfEarlierStep(other: Task, { configurable }: RunConfig): boolean {
  const steps = Object.entries(configurable?.checkpoint_map ?? {});
  return steps.some(([graph, step]) => (other.checkpoint_map?.[graph] ?? step) !== step);
}

/** The graph's messages. A `ToolNode` also takes them as a bare list. */
export function messagesOf({ state }: RunConfig): BaseMessage[] {
  const messages = Array.isArray(state) ? state : state?.messages;
  return Array.isArray(messages) ? (messages as BaseMessage[]) : [];
}

/** The model's latest reply, whose calls are being run. */
export function replyOf(config: RunConfig): AIMessage | undefined {
  return messagesOf(config).findLast((message) => AIMessage.isInstance(message));
}

/** The messages that the latest reply answers. */
export function historyOf(config: RunConfig): BaseMessage[] {
  const messages = messagesOf(config);
  return messages.slice(0, messages.lastIndexOf(replyOf(config)!));
}

/** Where in its chat a call was made. A node that passes a tool no messages has only its task to go by. */
export function placeOf(config: RunConfig): unknown {
  if (!replyOf(config)) return config.configurable?.checkpoint_ns;
  return turnAfter(historyOf(config).map(markOf));
}

function markOf(message: unknown): TurnMark {
  if (HumanMessage.isInstance(message)) return { said: message.text };
  const calls = AIMessage.isInstance(message) ? message.tool_calls : undefined;
  return { callIds: calls?.map(({ id }) => id) ?? [] };
}

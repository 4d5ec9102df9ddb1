export { Context } from '../decorators/context';
export { Field } from '../decorators/field';
export type {
  Class,
  FieldOptions,
  Hook,
  InputHook,
  InputToolOptions,
  ParamOptions,
  Question,
  Reconciled,
  ResultOptions,
  ToolBehaviour,
  ToolOptions,
  TypeOption,
} from '../decorators/options';
export { Parallel } from '../decorators/parallel';
export { Param } from '../decorators/param';
export type { InputOf, OutputOf, ReturnOf, WrittenAs } from '../decorators/schema-types';
export { Tool, type ToolDecorator } from '../decorators/tool';
export {
  JournalError,
  type JournalErrorCode,
  Refusal,
  ToolDefinitionError,
  ToolError,
  TruncatedReplyError,
  UnknownOutcomeError,
} from './core/errors';
export type { Format, ProviderFormat, ReplyEnding, ToolLookup } from './core/format';
export type { JsonSchema } from './core/tool-info';
export type { Limits } from './core/limits';
export type { Middleware } from './core/middleware';
export type { Decision, Pause, PausedCall, PausedStep } from './core/pause';
export type { CallStream, ToolCall, ValidatedCall } from './core/tool-call';
export { type ContentPart, ToolContent } from './core/tool-content';
export { type Progress, ToolContext } from './core/tool-context';
export type { ToolEvent } from './core/tool-event';
export { ExecutionMode, type ToolHints, ToolInfo } from './core/tool-info';
export type { ErrorCode, Outcome, ToolResult } from './core/tool-result';
export type { CallQuery, Calls, RecordedCall } from './dispatch/calls';
export { Dispatcher } from './dispatch/dispatcher';
export { MemoryJournal } from './dispatch/journal/memory-journal';
export type {
  DispatcherOptions,
  DispatchOptions,
  Hooks,
  InspectOptions,
  ResumeOptions,
  SettleOptions,
  Verdict,
} from './dispatch/options';
export { MemoryLocks } from './dispatch/schedule/locks';
export type { CallStatus } from './dispatch/status';
export { formats } from './formats';
export type * from './formats/types';
export { type DefinedTool, defineTool, type ToolDefinition } from './registry/define-tool';
export type { ToolHandler } from './registry/define-tool';
export type { ToolFilter } from './registry/tool-sets';
export { registry, ToolRegistry } from './registry/tool-registry';
export type { Narrowing } from './registry/narrowing';

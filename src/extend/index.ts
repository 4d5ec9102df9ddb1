// What an integration needs beside the root. Most of toolbind's own are built from these two alone.

// Sets of tools
export type { Wrapper } from '../dispatch/view';
export { mapEntry, type Tool, type ToolEntry, type ToolSet } from '../registry/tool';
export { announceChange, fixedSet, predicateOf } from '../registry/tool-sets';
export { VIEW_TOOL } from '../core/tool-info';

// Tools that an outside party defines
export { checkBehaviour } from '../registry/behaviour';
export { isTimeout } from '../registry/check-tool';
export { hashedName, headOf, validName } from '../registry/prefix';
export { untrustedTool } from '../registry/untrusted-tool';
export { checkUntrustedSchema } from '../schema/external/untrusted';

// Stores, and calls that run elsewhere
export type { Delegate, Handover } from '../core/handover';
export { journalChecks } from '../dispatch/journal/checks';
export {
  type Added,
  type Journal,
  type JournalEntry,
  type JournalQuery,
  type StoredEntry,
  type Transactions,
} from '../dispatch/journal/journal';
export { STATUSES } from '../dispatch/status';
export type { Lock, Locks } from '../dispatch/schedule/locks';

// Hosts that call tools
export { generatedId, isGeneratedId, resultId } from '../core/tool-call';
export { partsAsText } from '../core/tool-content';
export { failure, UNKNOWN_OUTCOME } from '../core/tool-result';
export { cleanStopReasons } from '../formats';
export { type Ending, withEnding } from '../formats/calls/reply-ending';
export { subscribe } from '../formats/calls/streamed-reply';
export { defineTools } from '../formats/definitions/define-tools';
export { portableSchema } from '../formats/definitions/portable';
export {
  type ImageLimits,
  imageLimitsOf,
  type ImageOptions,
  labelledText,
  readImage,
  resultContent,
  type ResultPart,
  resultText,
} from '../formats/result-parts';
export { cutJson, limitText, render, splitNotes, toPlain, wasCut } from '../results';
export { checkHost, type Manifest } from '../runtime/check-host';

// JSON and JSON Schema
export { canonicalJson, decodeArguments } from '../json/arguments';
export {
  isRecord,
  listOf,
  mapSubschemas,
  propertiesOf,
  resolveReference,
} from '../json/json-schema';
export { tryParseJson } from '../json/parse';
export { isJsonStructure, partsOf, type Span } from '../json/spans';

// Messages
export { excerpt, messageOf, quote, warn, wrongArgument } from '../runtime/messages';
export { nearestName } from '../runtime/nearest-name';
export { withinTimeLimit } from '../runtime/time-limit';

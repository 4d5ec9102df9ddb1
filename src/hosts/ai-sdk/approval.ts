// The SDK's two ways to have the user asked: its `toolApproval` setting, and `needsApproval`.
import type { ModelMessage } from 'ai';
import type { ToolCall } from '../../index';

type Verdict = 'approved' | 'denied' | 'user-approval';

/** What an approval function says. Version 6 of the SDK has no such type to import. */
export type ApprovalStatus =
  | undefined
  | Verdict
  | 'not-applicable'
  | { type: Verdict; reason?: string }
  | { type: 'not-applicable' };

/** What the SDK tells an approval function about a call. */
interface CallDetails {
  toolCallId: string;
  messages: ModelMessage[];
}

/** The SDK's `toolApproval` setting, with an entry for each of toolbind's tools that can pause. */
export type AiSdkApproval = Record<
  string,
  (input: unknown, call: CallDetails) => Promise<ApprovalStatus>
>;

/** What the SDK should do about a call, given what the program's own `toolApproval` says of it. */
export type Ask = (
  call: ToolCall,
  way: { own?: ApprovalStatus; showsReason: boolean },
) => Promise<ApprovalStatus>;

type Rule = (...args: unknown[]) => ApprovalStatus | PromiseLike<ApprovalStatus>;

const ASK = Symbol.for('toolbind.ai-sdk.ask.2');

type Asking = { [ASK]: Ask };
type Tools = Readonly<Record<string, object>>;

export const typeOf = (status: ApprovalStatus) =>
  typeof status === 'object' ? status.type : status;

/** The members by which a tool has the user asked. */
export function asking(name: string, ask: Ask) {
  return {
    [ASK]: ask,
    // Version 6 has only this, and it cannot show a preview or a question.
    async needsApproval(input: unknown, { toolCallId: id }: CallDetails) {
      const status = await ask({ id, name, arguments: input }, { showsReason: false });
      return typeOf(status) === 'user-approval';
    },
  };
}

/** The `toolApproval` setting (`ai` 7) for toolbind's tools among these. `aiSdkTurn` gives it too. */
export function aiSdkApproval(tools: Tools): AiSdkApproval {
  return approvalByTool(tools, {});
}

/** The program's own `toolApproval`, in the same form, with toolbind's pauses added. */
export function withOwnApproval(tools: Tools, own: object): object {
  if (typeof own !== 'function') return { ...own, ...approvalByTool(tools, own) };
  return async (details: {
    toolCall: { toolCallId: string; toolName: string; input: unknown };
  }) => {
    const { toolCallId: id, toolName: name, input } = details.toolCall;
    const status = await (own as Rule)(details);
    const ask = (tools[name] as Partial<Asking> | undefined)?.[ASK];
    return ask ? ask({ id, name, arguments: input }, { own: status, showsReason: true }) : status;
  };
}

function approvalByTool(tools: Tools, rules: object): AiSdkApproval {
  const ours = Object.entries(tools).filter(([, tool]) => ASK in tool) as [string, Asking][];
  const byName = new Map(Object.entries(rules) as [string, Rule | ApprovalStatus][]);
  const entries = ours.map(([name, tool]) => {
    const rule = byName.get(name);
    const approval: AiSdkApproval[string] = async (input, details) => {
      const own = typeof rule === 'function' ? await rule(input, details) : rule;
      const call = { id: details.toolCallId, name, arguments: input };
      return tool[ASK](call, { own, showsReason: true });
    };
    return [name, approval] as const;
  });
  return Object.fromEntries(entries);
}

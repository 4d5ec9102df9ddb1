import type { ModelMessage } from 'ai';
import type { Pause } from '../../core/pause';

/** What the SDK tells an approval function about a call. */
interface CallDetails {
  toolCallId: string;
  messages: ModelMessage[];
}

/** The SDK's `toolApproval` setting, with an entry for each of toolbind's tools. */
export type AiSdkApproval = Record<
  string,
  (
    input: unknown,
    call: { toolCallId: string; messages: ModelMessage[] },
  ) => Promise<{ type: 'user-approval'; reason: string } | undefined>
>;

export type Ask = (input: unknown, call: CallDetails) => Promise<Pause | undefined>;

const ASK = Symbol.for('toolbind.ai-sdk.ask.1');

/** The members by which a tool has the user asked. */
export function asking(ask: Ask) {
  return {
    [ASK]: ask,
    // For version 6, and for programs that pass only `tools`. It cannot carry a question.
    async needsApproval(input: unknown, call: CallDetails) {
      const pause = await ask(input, call);
      return pause !== undefined && !pause.question;
    },
  };
}

/**
 * The `toolApproval` setting (`ai` 7) for the tools that came from `aiSdkTools`. The `reason` of
 * each request is a `Pause` as JSON: the validated arguments and the preview, or the question.
 *
 * @example streamText({ model, messages, tools, toolApproval: aiSdkApproval(tools) })
 */
export function aiSdkApproval(tools: Readonly<Record<string, object>>): AiSdkApproval {
  const approval: AiSdkApproval = {};
  for (const [name, tool] of Object.entries(tools)) {
    if (!(ASK in tool)) continue;
    approval[name] = async (input, call) => {
      const pause = await (tool[ASK] as Ask)(input, call);
      return pause && { type: 'user-approval', reason: JSON.stringify(pause) };
    };
  }
  return approval;
}

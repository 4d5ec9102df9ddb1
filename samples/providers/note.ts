import type { ReplyEnding } from 'toolbind';

/** What to tell the model about a reply that neither finished nor had a call to answer. */
export function noteOn({ kind, reason }: ReplyEnding): string | undefined {
  switch (kind) {
    case 'cut_off':
      return `Your reply was cut off (${reason}). Send a shorter one.`;
    case 'failed':
      return `Your reply failed (${reason}), and no tool ran. Try again, or say why you cannot.`;
    case 'unread_call':
      return 'You wrote a tool call as text, so it did not run. Make it a real tool call.';
    default:
      // After a pause the model needs only its own turn back.
      return undefined;
  }
}

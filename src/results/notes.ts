// Lines that go before a result's text. They are for the model, and no part of the tool's value.
import { EDIT_NOTE } from '../core/tool-result';

const NULL_NOTE = 'Null was read as "left out", and cleared nothing:';

/** Tells the model that these arguments did not reach the tool as null. */
export const nullNote = (paths: readonly string[]) => `${NULL_NOTE} ${paths.join(', ')}.`;

/** Parts a result's text into the notes on its arguments, and the rest. */
export function splitNotes(text: string): { notes: string[]; rest: string } {
  const notes: string[] = [];
  let rest = text;
  for (const start of [EDIT_NOTE, NULL_NOTE]) {
    const end = rest.startsWith(start) ? rest.indexOf('\n') : -1;
    if (end >= 0) notes.push(rest.slice(0, end));
    rest = rest.slice(end + 1);
  }
  return { notes, rest };
}

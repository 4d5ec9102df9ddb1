/** Passes events on, and keeps them for the history. */
export async function* keep<Event>(events: AsyncIterable<Event>, kept: Event[]) {
  for await (const event of events) {
    kept.push(event);
    yield event;
  }
}

import { Tool } from 'toolbind';

export interface Stop {
  /** The name of the city. */
  city: string;
  /** How many nights to stay. One, if left out. */
  nights?: number;
}

export type Ticket = { kind: 'train'; seat?: 'window' | 'aisle' } | { kind: 'ferry'; cars: number };

export class Trips {
  /**
   * Plans a trip through some stops.
   *
   * ## Arguments
   * - `stops` - Where to stop, in order.
   * - `pace` - How fast to travel.
   */
  @Tool()
  plan(stops: Stop[], pace: 'slow' | 'fast' = 'slow'): string {
    const nights = stops.reduce((sum, stop) => sum + (stop.nights ?? 1), 0);
    return `A ${pace} trip of ${nights} nights: ${stops.map((stop) => stop.city).join(', ')}.`;
  }

  /**
   * Books a ticket for one leg of a trip.
   *
   * @param ticket - What to book.
   * @param departure - When to leave.
   */
  @Tool()
  book(ticket: Ticket, departure: Date): string {
    return `Booked a ${ticket.kind} at ${departure.toISOString()}.`;
  }
}

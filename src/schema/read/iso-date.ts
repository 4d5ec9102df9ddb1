const DAY = /^(\d{4})-(\d\d)-(\d\d)/;
const TIME =
  /^[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,3})0*)?)?(Z|[+-]\d\d(?::?\d\d)?)$/i;

/** False for text that starts with a day which no calendar has, such as 30 February. */
export function dayExists(text: string): boolean {
  const day = /^(\d{4})-?(\d\d)-?(\d\d)/.exec(text)?.slice(1).join('-');
  return day === undefined || new Date(day).toJSON()?.startsWith(day) === true;
}

/**
 * A day (midnight UTC), or a day with a time and its offset. A time without an offset would be a
 * guess at the zone, and one finer than a millisecond would be rounded.
 */
export function toDate(value: unknown): Date | undefined {
  if (value instanceof Date) return valid(new Date(value));
  if (typeof value !== 'string') return undefined;
  const text = value.trim();
  if (!DAY.test(text) || !dayExists(text)) return undefined;
  if (text.length === 10) return new Date(text);
  const [, hour, minute, second = '00', fraction = '', zone] = TIME.exec(text.slice(10)) ?? [];
  if (!zone) return undefined;
  const offset = /z/i.test(zone) ? 'Z' : `${zone.slice(0, 3)}:${zone.slice(3).slice(-2) || '00'}`;
  const time = `${hour}:${minute}:${second}.${fraction.padEnd(3, '0')}`;
  return valid(new Date(`${text.slice(0, 10)}T${time}${offset}`));
}

const valid = (date: Date) => (Number.isNaN(date.getTime()) ? undefined : date);

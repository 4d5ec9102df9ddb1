import type { Limits } from '../../core/limits';
import { Spellings } from '../../json/arguments';
import { describeValue, excerpt, quote } from '../../runtime/messages';
import { nearestName } from '../../runtime/nearest-name';
import type { MaybePromise } from '../../runtime/promises';
import { listValues } from '../describe';

export type Path = readonly (string | number)[];

/** Gives the value that the tool gets, or reports to `reading` why there is none. */
export type Reader = (value: unknown, reading: Reading) => unknown;

type Continuation<T> = (value: T, reading: Reading) => MaybePromise<void>;

const MOST_PROBLEMS = 20;

/** The state of reading one call's arguments: where we are, and what has been wrong so far. */
export class Reading {
  /** How many problems there are. Only the first few are put into words. */
  failures = 0;
  /** How many values had to be converted. A union prefers the option that needs none. */
  conversions = 0;
  /** How many enum members were respelt or put in a list. A union prefers any other conversion. */
  liberties = 0;
  /** The first exception from the user's code that became a problem. */
  thrown: { cause: unknown } | undefined;
  /** The places where null was read as "left out", though it may have been meant to clear a value. */
  readonly droppedNulls: string[] = [];
  /** Asynchronous work still to finish. */
  readonly pending: Promise<unknown>[] = [];
  /** Set in a trial of a union's option. */
  trials: Trials | undefined;
  private readonly problems: (() => string)[] = [];
  /** How much of `pending` has to end before every value read so far is whole. */
  private wholeAfter = 0;
  private root: Reading = this;
  private spellings: Spellings | undefined;

  constructor(
    readonly limits: Limits,
    readonly path: (string | number)[] = [],
    /** The arguments as they came. */
    private readonly raw?: unknown,
  ) {}

  /** A reading at the same place whose problems do not count until it is adopted. */
  trial(trials: Trials): Reading {
    const trial = this.branch(this.path);
    trial.trials = trials;
    return trial;
  }

  /** A trial that has failed. Nothing more that it finds would be used. */
  get isLost(): boolean {
    return this.failures > 0 && this.trials !== undefined;
  }

  /** Takes over a trial's findings, and those that it has yet to make. */
  adopt(trial: Reading): void {
    this.merge(trial);
    if (trial.failures > 0 || trial.pending.length === 0) return;
    void this.later(Promise.all(trial.pending), (_, then) => then.merge(trial));
    if (trial.wholeAfter > 0) this.wholeAfter = this.pending.length;
  }

  /** Continues at this place once `promise` has settled. */
  later<T>(promise: PromiseLike<T>, next: (value: T, reading: Reading) => unknown): Promise<void> {
    const then = this.branch([...this.path]);
    const done = Promise.resolve(promise).then(async (value) => {
      const work = next(value, then);
      if (work instanceof Promise) await work;
      await Promise.all(then.pending);
      this.merge(then);
    });
    // Marks a rejection as handled: a trial that loses, or a reading that throws, never awaits it.
    done.catch(() => {});
    this.pending.push(done);
    return done;
  }

  /** `later`, for work that fills in a part of a value which a reader has already given. */
  fillLater<T>(promise: PromiseLike<T>, next: Continuation<T>): void {
    void this.later(promise, next);
    this.wholeAfter = this.pending.length;
  }

  /** Continues once the values are whole that were read since `pending` had this length. */
  whenWhole(since: number, next: (reading: Reading) => void): void {
    if (this.wholeAfter <= since) return next(this);
    const filling = this.pending.slice(since, this.wholeAfter);
    this.fillLater(Promise.all(filling), (_, then) => next(then));
  }

  /** How the whole number at this place was written. */
  spellingOf(number: number): string {
    const { root } = this;
    return (root.spellings ??= new Spellings(root.raw, root.limits)).of(number, this.path);
  }

  report(message: () => string, below: Path = []): undefined {
    if (this.failures++ >= (this.trials ? 1 : MOST_PROBLEMS)) return;
    const path = [...this.path, ...below];
    let text: string | undefined;
    const problem = () =>
      (text ??= `${pathText(path)}: ${excerpt(message(), 600).replace(/\.?$/, '.')}`);
    // Only a trial puts off the wording, since most trials lose to another option.
    if (!this.trials) problem();
    this.problems.push(problem);
  }

  expected(what: () => string, got: unknown, below?: Path): undefined {
    return this.report(() => `expected ${what()}, got ${describeValue(got)}`, below);
  }

  unknownKey(key: string, known: readonly string[], below: Path = []): undefined {
    const hint = () => {
      const nearest = nearestName(key, known);
      if (nearest !== undefined) return `Did you mean ${quote(nearest)}? Otherwise leave it out`;
      return known.length > 0 ? `Known: ${listValues(known, 'and', 30)}` : 'Leave it out';
    };
    return this.report(() => `unknown key. ${hint()}`, [...below, key]);
  }

  dropNull(): void {
    if (this.droppedNulls.length < MOST_PROBLEMS) this.droppedNulls.push(pathText(this.path));
  }

  firstProblem(): string | undefined {
    return this.problems[0]?.();
  }

  summary(): string {
    const more = this.failures - this.problems.length;
    const lines = this.problems.map((problem) => problem());
    return [...lines, ...(more > 0 ? [`And ${more} more.`] : [])].join('\n');
  }

  private branch(path: (string | number)[]): Reading {
    const branch = new Reading(this.limits, path);
    branch.root = this.root;
    return branch;
  }

  private merge(other: Reading): void {
    this.failures += other.failures;
    this.conversions += other.conversions;
    this.liberties += other.liberties;
    this.thrown ??= other.thrown;
    this.droppedNulls.push(
      ...other.droppedNulls.slice(0, MOST_PROBLEMS - this.droppedNulls.length),
    );
    this.problems.push(...other.problems.slice(0, MOST_PROBLEMS - this.problems.length));
  }
}

function pathText(path: Path): string {
  const steps = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    if (!/^[\p{L}_$][\p{L}\d_$-]{0,63}$/u.test(step)) return `[${quote(step)}]`;
    return index > 0 ? `.${step}` : step;
  });
  return excerpt(steps.join(''), 300) || 'arguments';
}

/** Shorter text is parsed again by each trial: it cannot nest deeply enough for that to matter. */
const SHORTEST_TEXT_KEPT = 64;

/**
 * What the trials under one outermost union have worked out. Without it, each level of a
 * recursive union would multiply the work below it.
 */
export class Trials {
  private visits = 0;
  private outcomes: Map<object, Map<object, unknown>> | undefined;
  private texts: Map<string, { text: string; parsed?: { value: unknown } }> | undefined;

  /** What `choose` gives for a union and the value at `path`, worked out once. */
  outcome<T>(union: object, value: unknown, path: Path, choose: () => T): T {
    const visit = ++this.visits;
    const key = typeof value === 'string' ? this.textAt(path, value) : value;
    if (typeof key !== 'object' || key === null) return choose();
    const known = this.outcomes?.get(union)?.get(key);
    if (known) return known as T;
    const outcome = choose();
    // Keep only outcomes with a union inside. A leaf costs less to read again than to keep.
    if (this.visits > visit) {
      this.outcomes ??= new Map();
      const ofUnion = this.outcomes.get(union) ?? new Map<object, unknown>();
      this.outcomes.set(union, ofUnion.set(key, outcome));
    }
    return outcome;
  }

  /** Gives every trial the same objects for the JSON text at `path`, so that they are recognised. */
  parsed(text: string, path: Path, parse: () => unknown): unknown {
    const kept = this.textAt(path, text);
    return kept ? (kept.parsed ??= { value: parse() }).value : parse();
  }

  /** What is kept for a text. It goes by place: equal texts in two places must not become one object. */
  private textAt(path: Path, text: string) {
    if (text.length < SHORTEST_TEXT_KEPT) return undefined;
    const place = JSON.stringify(path);
    this.texts ??= new Map();
    if (this.texts.get(place)?.text !== text) this.texts.set(place, { text });
    return this.texts.get(place);
  }
}

/** How many asynchronous validators may run at once. Each may be a query, and holds memory. */
const MOST_AT_ONCE = 64;

/** The limit in a union's trial. It is higher, since the items read so far pick the option. */
const MOST_IN_A_TRIAL = 1024;

/**
 * Visits the items of a list in order. When asynchronous validators pile up, the remaining items
 * wait for them, so a long list never starts all its look-ups at once.
 */
export function inRounds(
  count: number,
  visit: (index: number, reading: Reading) => void,
  reading: Reading,
): void {
  let index = visitRound(0, count, visit, reading);
  if (index === count || reading.isLost) return;
  reading.fillLater(Promise.all(reading.pending), async (_, rest) => {
    while (index < count && !reading.isLost) {
      await rest.later(Promise.resolve(), (_, round) => {
        index = visitRound(index, count, visit, round);
      });
    }
  });
}

/** Gives the index of the first item that was not visited. */
function visitRound(
  from: number,
  count: number,
  visit: (index: number, reading: Reading) => void,
  reading: Reading,
): number {
  const most = reading.trials ? MOST_IN_A_TRIAL : MOST_AT_ONCE;
  let index = from;
  while (index < count && reading.pending.length < most && !reading.isLost) visit(index++, reading);
  return index;
}

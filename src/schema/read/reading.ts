import { excerpt, quote } from '../../core/excerpt';
import type { Limits } from '../../core/limits';
import { describeValue, listValues } from '../describe-value';
import { nearestName } from '../nearest-name';

export type Path = readonly (string | number)[];

/** Gives the value that the tool gets, or reports to `reading` why there is none. */
export type Reader = (value: unknown, reading: Reading) => unknown;

const MOST_PROBLEMS = 20;

/** The state of reading one call's arguments: where we are, and what has been wrong so far. */
export class Reading {
  /** How many problems there are. Only the first few are put into words. */
  failures = 0;
  /** How many values had to be converted. A union prefers the option that needs none. */
  conversions = 0;
  readonly problems: string[] = [];
  /** Asynchronous validation still to finish. */
  readonly pending: Promise<unknown>[] = [];
  /** Shared with trials, so that nested unions read each object once per union. */
  outcomes: WeakMap<object, Map<object, unknown>> | undefined;

  constructor(
    readonly limits: Limits,
    readonly path: (string | number)[] = [],
  ) {}

  /** A reading at the same place whose problems do not count until it is adopted. */
  trial(): Reading {
    const trial = new Reading(this.limits, this.path);
    trial.outcomes = this.outcomes ??= new WeakMap();
    return trial;
  }

  adopt(trial: Reading): void {
    this.failures += trial.failures;
    this.conversions += trial.conversions;
    this.problems.push(...trial.problems.slice(0, MOST_PROBLEMS - this.problems.length));
  }

  /** Continues at this place once `promise` has settled. */
  later<T>(promise: PromiseLike<T>, next: (value: T, reading: Reading) => void): Promise<void> {
    const then = new Reading(this.limits, [...this.path]);
    const done = Promise.resolve(promise).then(async (value) => {
      next(value, then);
      await Promise.all(then.pending);
      this.adopt(then);
    });
    // A trial that loses, or a reading that throws, leaves its promises unawaited.
    done.catch(() => {});
    this.pending.push(done);
    return done;
  }

  report(message: () => string, below: Path = []): undefined {
    if (this.failures++ >= MOST_PROBLEMS) return;
    const sentence = excerpt(message(), 600).replace(/\.?$/, '.');
    this.problems.push(`${pathText([...this.path, ...below])}: ${sentence}`);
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

  summary(): string {
    const more = this.failures - this.problems.length;
    return [...this.problems, ...(more > 0 ? [`And ${more} more.`] : [])].join('\n');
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

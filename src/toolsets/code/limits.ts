import { Refusal } from '../../index';

/** Bounds on one script. A resume runs the script from its start, and has them anew. */
export interface ScriptLimits {
  /**
   * Milliseconds of the script's own work. Waiting for tools is not counted. Default: 5,000. The
   * sandbox also stops a script after some tens of millions of loop turns.
   */
  maxComputeMs: number;
  /** Its memory, and also its calls and their results in all. Default: 64 MiB. */
  maxMemoryBytes: number;
  /** UTF-8 bytes of its source. Default: 64 KiB. */
  maxSourceBytes: number;
  /** Its calls to tools. Default: 1,000. */
  maxCalls: number;
}

const DEFAULTS: Readonly<ScriptLimits> = {
  maxComputeMs: 5_000,
  maxMemoryBytes: 64 * 1024 * 1024,
  maxSourceBytes: 64 * 1024,
  maxCalls: 1_000,
};

/** The sandbox cannot start in much less. */
const LEAST_MEMORY = 4 * 1024 * 1024;
const LARGEST = 2 ** 30;

export function limitsOf(options: Partial<ScriptLimits>): ScriptLimits {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(DEFAULTS, name)) {
      const known = Object.keys(DEFAULTS).join(', ');
      throw new TypeError(`withCode() has no option "${name}". Its options are ${known}.`);
    }
    const least = name === 'maxMemoryBytes' ? LEAST_MEMORY : 1;
    if (!Number.isInteger(value) || value < least || value > LARGEST)
      throw new TypeError(`${name} must be a whole number from ${least} to ${LARGEST}.`);
  }
  return { ...DEFAULTS, ...Object.fromEntries(given) };
}

const EXCESSES: Record<keyof ScriptLimits, (limit: number) => string> = {
  maxComputeMs: (ms) =>
    `The script was stopped: it computed for too long. The limit is ${ms} ms, apart from waiting for tools.`,
  maxMemoryBytes: (bytes) => `The script was stopped: it needed over ${bytes} bytes of memory.`,
  maxSourceBytes: (bytes) => `The script did not run: it is longer than ${bytes} bytes.`,
  maxCalls: (calls) => `The script was stopped: it may make at most ${calls} calls.`,
};

export function exceeded(name: keyof ScriptLimits, limits: ScriptLimits): Refusal {
  const code = name === 'maxComputeMs' ? 'timeout' : 'limit_exceeded';
  return new Refusal(code, EXCESSES[name](limits[name]));
}

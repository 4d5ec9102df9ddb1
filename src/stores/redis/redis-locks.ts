import { randomUUID } from 'node:crypto';
import type { Lock, Locks } from '../../extend';
import { LeasedLocks, type LeaseOptions, leaseMsOf, wholeMs } from '../leased-locks';
import { checkStoreOptions } from '../store-options';
import { assertClient, type RedisClient, runScript } from './client';

/** Options of `RedisLocks`. Give all processes the same. */
export interface RedisLocksOptions extends LeaseOptions {
  /**
   * How long after its start Redis grants no new lock, so that holders from before a restart
   * can take theirs back. It needs `INFO`, and does not cover a failover. Default: `leaseMs`.
   */
  restartGraceMs?: number;
  /** Put before every key. Default: `toolbind:lock:`. */
  prefix?: string;
}

const IS_OURS = `redis.call('GET', KEYS[1]) == ARGV[1]`;
const EXTEND_IF_OURS = `if ${IS_OURS} then return redis.call('PEXPIRE', KEYS[1], ARGV[2]) end`;
const SET_IF_FREE = `redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])`;

/** Grants nothing during the grace. A second is taken off the uptime, which Redis may round up. */
const WAIT_AFTER_RESTART = `
  if tonumber(ARGV[3]) > 0 then
    local info = redis.pcall('INFO', 'server')
    local uptime = type(info) == 'string' and string.match(info, 'uptime_in_seconds:(%d+)')
    if not uptime then
      return redis.error_reply(
        'ERR RedisLocks needs INFO to notice a restart. Allow it, or set restartGraceMs to 0.')
    end
    if (uptime - 1) * 1000 < tonumber(ARGV[3]) then return 0 end
  end`;

/** The single-instance lock of Redis's manual. ARGV: the holder's token, lease, restart grace. */
const SCRIPTS = {
  take: `${EXTEND_IF_OURS} ${WAIT_AFTER_RESTART} return ${SET_IF_FREE} and 1 or 0`,
  renew: `${EXTEND_IF_OURS} ${SET_IF_FREE} return 0`,
  end: `if ${IS_OURS} then redis.call('DEL', KEYS[1]) end`,
};

/** Locks that processes share through Redis. It never connects or closes the client. */
export class RedisLocks implements Locks {
  readonly #locks: Locks;

  /** `client` is your `ioredis` or `redis` client. */
  constructor(client: RedisClient, options: RedisLocksOptions = {}) {
    assertClient(client, 'RedisLocks');
    const { prefix = 'toolbind:lock:' } = options;
    checkStoreOptions('RedisLocks', options, ['leaseMs', 'restartGraceMs', 'prefix']);
    const leaseMs = leaseMsOf(options);
    const restartGraceMs = wholeMs('restartGraceMs', options.restartGraceMs ?? leaseMs, 0);
    this.#locks = new LeasedLocks(leaseMs, (key) => {
      const args = [randomUUID(), String(leaseMs), String(restartGraceMs)];
      const run = async (script: string) =>
        Number(await runScript(client, script, [prefix + key], args)) === 1;
      return {
        take: () => run(SCRIPTS.take),
        renew: () => run(SCRIPTS.renew),
        end: async () => void (await run(SCRIPTS.end)),
      };
    });
  }

  acquire(key: string, signal: AbortSignal): Promise<Lock> {
    return this.#locks.acquire(key, signal);
  }
}

// TOOLBIND_SCHEDULES sets how many schedules run, and TOOLBIND_SEED the first one's seed.
import { inspect } from 'node:util';
import { TRANSITIONS } from '../../../src/dispatch/status';
import { Schedule } from './schedule';

const SCHEDULES = Number(process.env.TOOLBIND_SCHEDULES ?? 300);
const FIRST_SEED = Number(process.env.TOOLBIND_SEED ?? 1);

/** Fires one timer after another, with all promises settled between them, until `work` is done. */
async function runClock(work) {
  let isOver = false;
  const end = () => (isOver = true);
  work.then(end, end);
  for (;;) {
    await new Promise(setImmediate);
    if (isOver) return work;
    if (jest.getTimerCount() === 0) throw new Error('Everything waits, and nothing will happen.');
    jest.advanceTimersToNextTimer();
  }
}

beforeAll(() => jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask'] }));
afterAll(() => jest.useRealTimers());

it(`keeps every promise in ${SCHEDULES} schedules, which reach every transition`, async () => {
  const reached = new Set();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SCHEDULES; seed++) {
    jest.clearAllTimers();
    jest.setSystemTime(0);
    const schedule = new Schedule(seed);
    await schedule.play(runClock).catch((error) => {
      const line = (event) =>
        event
          .map((part) =>
            typeof part === 'object' ? inspect(part, { breakLength: Infinity }) : part,
          )
          .join(' ');
      const story = schedule.world.log.map(line).join('\n');
      throw new Error(`Seed ${seed}:\n${story}`, { cause: schedule.failure ?? error });
    });
    for (const transition of schedule.world.transitions) reached.add(transition);
  }
  const all = Object.entries(TRANSITIONS).flatMap(([from, next]) =>
    Object.keys(next).map((to) => `${from} > ${to}`),
  );
  expect([...reached].sort()).toEqual(all.sort());
}, 3_600_000);

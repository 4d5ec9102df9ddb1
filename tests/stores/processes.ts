import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { crash } from '../support/redis-server';

/** Gives the function that starts a program which uses serve.cjs. All are killed after each test. */
export function useProcesses() {
  const children = [];
  afterEach(() => Promise.all(children.splice(0).map(crash)));

  return async function start(file, settings) {
    const child = fork(file, [JSON.stringify(settings)]);
    children.push(child);
    const inbox = new EventEmitter().setMaxListeners(0);
    child.on('message', ({ topic, answer }) => inbox.emit(topic, answer));
    const exited = new Promise((resolve) => child.once('exit', () => resolve(undefined)));
    /** The next message on a topic, or nothing if the process ends first. */
    const hear = (topic) => Promise.race([once(inbox, topic).then(([got]) => got ?? true), exited]);
    let asked = 0;
    /** What one of its methods gives, as `hear`. An exception becomes `{ thrown }`. */
    const ask = (method, ...args) => {
      const topic = `answer ${++asked}`;
      // A message to a killed child fails, and its exit says so already.
      child.send({ topic, method, args }, () => {});
      return hear(topic);
    };
    if (!(await hear('ready'))) throw new Error(`${file} ended before it was ready.`);
    return { child, ask, hear, exited };
  };
}

import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { crash } from '../../support/redis-server';

/** Long enough that a busy machine is not taken for a frozen one. */
const LEASE_MS = 4_000;
const WRITES = 1_100;
const SENDERS = 30;
const KEYS = [['a'], ['b'], ['c'], ['d'], ['a', 'b'], ['b', 'a'], ['d', 'c']];

/** Results after which a client sends its request again. All others are final. */
const TRY_AGAIN = /cannot be reached|still at work/;

/** A child that runs writer.cjs. */
async function startWriter(settings) {
  const child = fork(join(__dirname, 'writer.cjs'), [JSON.stringify(settings)]);
  const inbox = new EventEmitter().setMaxListeners(Infinity);
  child.on('message', ({ topic, result }) => inbox.emit(topic, result));
  const exited = new Promise((resolve) => child.once('exit', () => resolve(undefined)));
  const hear = (topic) => Promise.race([once(inbox, topic).then(([got]) => got ?? true), exited]);
  let sent = 0;
  /** The call's result, or nothing if the child died first. */
  const send = ({ conversationId, ...args }) => {
    const topic = `result ${++sent}`;
    // A message to a killed child fails, and its exit says so already.
    child.send({ topic, args, conversationId }, () => {});
    return hear(topic);
  };
  if (!(await hear('ready'))) throw new Error('A writer ended before it was ready.');
  return { child, send, hear };
}

/** How often each write started, and each pair that shared a key or conversation at one time. */
function audit(logFile) {
  const [starts, running, overlaps, dead] = [new Map(), new Map(), [], new Set()];
  for (const line of readFileSync(logFile, 'utf8').trim().split('\n')) {
    const { event, id, pid, guards } = JSON.parse(line);
    if (event === 'kill') dead.add(pid);
    if (event === 'end') running.delete(id);
    if (event !== 'start') continue;
    starts.set(id, (starts.get(id) ?? 0) + 1);
    for (const [otherId, other] of running) {
      const areAlive = !dead.has(pid) && !dead.has(other.pid);
      if (areAlive && guards.some((guard) => other.guards.includes(guard)))
        overlaps.push([otherId, id]);
    }
    running.set(id, { pid, guards });
  }
  return { starts, overlaps };
}

/** Tests of a journal and locks in one `server`, used by processes that connect by `storeFile`. */
export function acrossProcesses({ server, storeFile, countLocks }) {
  let logFile;
  const children = [];
  const start = async () => {
    const writer = await startWriter({ storeFile, url: server.url, logFile, leaseMs: LEASE_MS });
    children.push(writer.child);
    return writer;
  };
  beforeEach(() => writeFileSync((logFile = join(server.folder, 'writes.log')), ''));
  afterEach(() => Promise.all(children.splice(0).map(crash)));

  /** Starts a write that runs until it is told to go on. Gives, once it runs, its coming result. */
  async function hang(writer, write) {
    const hanging = writer.hear(`hanging ${write.id}`);
    const result = writer.send({ ...write, hangs: true });
    expect(await Promise.race([hanging, result])).toBe(true);
    return { result };
  }

  it('runs over 1,000 writes once and apart, while processes are killed and the store restarts', async () => {
    const writers = await Promise.all([start(), start(), start()]);
    const [answers, progress] = [new Map(), new EventEmitter()];
    const reach = async (count) => {
      while (answers.size < count) await once(progress, 'answer');
    };

    async function sendUntilFinal(write, first) {
      for (let turn = first; ; turn++) {
        const result = await writers[turn % 3].send(write);
        if (result && !TRY_AGAIN.test(result.text)) return result;
        if (!children.includes(writers[2].child)) throw new Error('The test is over.');
        await sleep(100);
      }
    }

    let next = 0;
    async function sender() {
      while (next < WRITES) {
        const n = next++;
        const write = { id: `${n}`, keys: KEYS[n % KEYS.length], conversationId: `chat ${n % 5}` };
        // Every fourth request arrives twice, at two processes.
        const copies = n % 4 === 0 ? [n, n + 1] : [n];
        answers.set(write.id, await Promise.all(copies.map((to) => sendUntilFinal(write, to))));
        progress.emit('answer');
      }
    }

    /** Each blow falls while a write holds a key and a conversation that the others need. */
    async function killHolder(index) {
      const write = { id: `killed ${index}`, keys: ['a'], conversationId: `chat ${index}` };
      const { child } = writers[index];
      await hang(writers[index], write);
      appendFileSync(logFile, `${JSON.stringify({ event: 'kill', pid: child.pid })}\n`);
      await crash(child);
      writers[index] = await start();
      const repeat = await sendUntilFinal({ ...write, hangs: true }, index);
      expect(repeat.text).toContain('outcome is unknown');
    }
    async function restartUnderHolder() {
      const write = { id: 'survivor', keys: ['b'], conversationId: 'chat 2' };
      const { result } = await hang(writers[2], write);
      await server.crash();
      await server.start();
      // The others get their chance to overlap it once the store grants locks again.
      const probe = { id: 'probe', keys: [], conversationId: 'probe' };
      await sendUntilFinal(probe, 0);
      await sleep(500);
      writers[2].child.send({ topic: 'go on' });
      expect(await result).toMatchObject({ text: 'wrote survivor' });
    }
    async function mishaps() {
      await reach(150).then(() => killHolder(0));
      await reach(450).then(restartUnderHolder);
      await reach(750).then(() => killHolder(1));
    }
    await Promise.all([mishaps(), ...Array.from({ length: SENDERS }, sender)]);

    const { starts, overlaps } = audit(logFile);
    expect([...starts].filter(([, count]) => count > 1)).toEqual([]);
    expect(overlaps).toEqual([]);
    expect(answers.size).toBe(WRITES);
    const isTrue = (id, { text }) =>
      text.includes('outcome is unknown') || (text === `wrote ${id}`) === starts.has(id);
    expect([...answers].filter(([id, all]) => !all.every((one) => isTrue(id, one)))).toEqual([]);
    // A mishap can cost each sender the one write that it has in progress.
    const written = [...answers.values()].filter(([{ status }]) => status === 'ok');
    expect(written.length).toBeGreaterThanOrEqual(WRITES - 3 * SENDERS);

    // The writers live on, so a lock that one forgot to release would be renewed for ever.
    for (let tries = 0; tries < 100 && (await countLocks()) > 0; tries++) await sleep(100);
    expect(await countLocks()).toBe(0);
  });

  it("passes on a frozen process's locks, and aborts its signal when it wakes", async () => {
    const [frozen, other] = await Promise.all([start(), start()]);
    const { result } = await hang(frozen, { id: 'frozen', keys: ['a'], conversationId: 'one' });
    frozen.child.kill('SIGSTOP');
    const next = await hang(other, { id: 'next', keys: ['a'], conversationId: 'two' });
    const lost = frozen.hear('lost frozen');
    frozen.child.kill('SIGCONT');
    expect(await lost).toBe(true);
    frozen.child.send({ topic: 'go on' });
    await result;
    // This is the overlap that the manual warns of. The late release left the new holder's two locks.
    expect(audit(logFile).overlaps).toEqual([['frozen', 'next']]);
    for (let tries = 0; tries < 100 && (await countLocks()) > 2; tries++) await sleep(100);
    expect(await countLocks()).toBe(2);
    other.child.send({ topic: 'go on' });
    expect(await next.result).toMatchObject({ status: 'ok' });
  });
}

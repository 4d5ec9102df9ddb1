import { EventEmitter, once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A comment in a statement, which holds its connection before Postgres has it, or before its answer. */
const TRAP = /\/\* hold (before|after) (\S+) \*\//;

/**
 * Stands between processes and the server at the loopback `url`, whose own `url` leads through it.
 * It emits the name in each trap that it meets.
 */
export async function startProxy(url) {
  const target = new URL(url);
  const [links, proxy] = [new Set(), new EventEmitter().setMaxListeners(0)];
  let isCut = false;

  const server = createServer({ noDelay: true }, (client) => {
    const store = connect({ host: '127.0.0.1', port: Number(target.port), noDelay: true });
    const link = { client, held: isCut ? [] : undefined };
    const pass = (send) => (link.held ? link.held.push(send) : send());
    const hold = (name) => ((link.held ??= []), proxy.emit(name));
    let awaitedAnswer;
    client.on('data', (chunk) => {
      const [, side, name] = TRAP.exec(chunk.toString('latin1')) ?? [];
      if (side === 'before') hold(name);
      awaitedAnswer = side === 'after' ? name : undefined;
      pass(() => store.write(chunk));
    });
    store.on('data', (chunk) => {
      if (awaitedAnswer) hold(awaitedAnswer);
      awaitedAnswer = undefined;
      pass(() => client.write(chunk));
    });
    client.on('error', () => {}).on('close', () => (links.delete(link), store.destroy()));
    store.on('error', () => {}).on('close', () => pass(() => client.end()));
    links.add(link);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return Object.assign(proxy, {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    /** Closes every connection. What was held is lost. */
    drop: () => links.forEach(({ client }) => client.destroy()),
    /** Holds everything on the connections that are open, as a network that has forgotten them. */
    silence: () => links.forEach((link) => (link.held ??= [])),
    /** Holds everything in both directions, and tells neither side. */
    cut() {
      isCut = true;
      for (const link of links) link.held ??= [];
    },
    /** Delivers all that was held. */
    mend() {
      isCut = false;
      for (const link of links) {
        link.held?.forEach((send) => send());
        link.held = undefined;
      }
    },
    close: () => (proxy.drop(), once(server.close(), 'close')),
  });
}

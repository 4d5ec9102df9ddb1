import { Writable } from 'node:stream';

let reserved: Writable | undefined;

/**
 * Gives the only stream that still reaches standard output. Whatever else is written to
 * `process.stdout`, by `console.log` or a logger, goes to standard error from now on.
 */
export function reserveStdout(): Writable {
  if (reserved) return reserved;
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  const protocol = new Writable({ write: (chunk: Buffer, _encoding, done) => write(chunk, done) });
  stdout.on('error', (error: Error) => protocol.destroy(error));
  stdout.write = stderr.write.bind(stderr);
  // 'drain' is passed on, since a stream that is piped to stdout waits for it.
  stderr.on('drain', () => stdout.emit('drain'));
  return (reserved = protocol);
}

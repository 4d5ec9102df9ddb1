import { EventEmitter, once } from 'node:events';
import type { Progress } from '../../core/tool-context';

/**
 * Runs a call as the stream that the SDK turns into preliminary results: its progress, and last its
 * output. A slow reader gets only the latest update.
 */
export async function* withProgress(
  run: (report: (update: Progress) => void) => Promise<unknown>,
): AsyncGenerator<unknown> {
  const changes = new EventEmitter();
  let latest: Progress | undefined;
  let hasEnded = false;
  const output = run((update) => {
    latest = update;
    changes.emit('change');
  });
  const end = () => {
    hasEnded = true;
    changes.emit('change');
  };
  output.then(end, end);

  while (latest || !hasEnded) {
    const update = latest;
    latest = undefined;
    if (update) yield { toolbindProgress: update };
    else await once(changes, 'change');
  }
  yield await output;
}

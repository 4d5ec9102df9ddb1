import { dirname, resolve } from 'node:path';
import { ts } from 'ts-morph';
import { CommandError, printMessage } from '../terminal';
import { generate } from './generate';
import { openProject } from './open-project';

/** How long changes must rest, since an editor saves in several steps and a checkout changes many files. */
const SETTLE_MS = 100;
/** A file that has been removed gives no events, so it is polled until it is back. */
const POLL_MS = 500;

/** Keeps the generated file fresh until the process is stopped. A mistake leaves it as it was. */
export function watch(configFile: string, out: string): void {
  const watchers = new Map<string, ts.FileWatcher | undefined>();
  let timer: NodeJS.Timeout | undefined;
  const schedule = () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, SETTLE_MS);
  };

  function refresh(): void {
    const started = Date.now();
    try {
      const sources = openProject(configFile, out);
      for (const file of sources.inputs.filter((input) => !watchers.has(input))) {
        watchers.set(file, ts.sys.watchFile?.(file, schedule, POLL_MS));
        // Read again if it was saved after the reading began, and so before it was watched.
        if (Number(ts.sys.getModifiedTime?.(file)) > started) schedule();
      }
      generate(sources, out);
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      printMessage(`error: ${error.message}`);
    }
  }

  // For new files and folders. What a compiler writes is of no interest.
  const onEntry = (path: string) => {
    if (resolve(path) !== out && !/\.([cm]?js|d\.[cm]?ts|map|log|tsbuildinfo)$/.test(path))
      schedule();
  };
  const root = dirname(configFile);
  ts.sys.watchDirectory?.(root, onEntry, true, { excludeDirectories: [`${root}/**/node_modules`] });
  ts.sys.watchFile?.(configFile, schedule, POLL_MS);
  refresh();
}

import { count } from '../runtime/messages';
import { examine, type Examined, type SourceOptions } from './examine';
import { loadRoutes } from './load-module';
import { inert, printData, printMessage } from './terminal';

/** In the order of the summary. */
const VERDICTS = {
  ready: 'work with @Tool alone',
  extract: 'work after "toolbind extract"',
  edit: 'need an edit',
  never: 'do not take and give JSON',
};

/** How the messages about uploads, files, streams and redirects end. */
const NOT_JSON = /which a tool cannot (do|send|pass on)\./;

/** Prints which of a Nest application's routes would work as tools, and what the others need. */
export async function reportRoutes(path: string, options: SourceOptions): Promise<void> {
  const routes = await examine(await loadRoutes(path), options);
  const judged = routes.map((route) => ({ ...route, ...judge(route) }));
  for (const { entry, tool, source, verdict, reasons } of judged) {
    const address = (tool ?? source?.extracted.tool)?.contract?.route;
    printData(inert(`${verdict.padEnd(7)}  ${entry.origin}${address ? `  ${address}` : ''}`));
    for (const reason of reasons) printData(inert(`${' '.repeat(11)}${reason}`));
  }

  const totals = Object.entries(VERDICTS).map(
    ([verdict, words]) => `${judged.filter((route) => route.verdict === verdict).length} ${words}`,
  );
  printMessage(`Of ${count(routes.length, 'route')}, ${totals.join(', ')}.`);
  const names = routes.map(({ entry }) => entry.name);
  const sharing = names.filter((name) => names.indexOf(name) !== names.lastIndexOf(name));
  if (sharing.length > 0) {
    printMessage(
      `${sharing.length} share a name, such as "${sharing[0]}". Name all routes by one rule: ` +
        'ToolbindModule.forRoot({ name: (controller, method) => `${controller}_${method}` }).',
    );
  }
  const unread = routes.filter(({ source }) => !source).length;
  if (unread > 0) {
    printMessage(
      `The source of ${unread} was not read, so it may show more. Install ts-morph, and name the tsconfig.json with --project.`,
    );
  }
}

function judge({ entry, mistakes, source }: Examined): {
  verdict: keyof typeof VERDICTS;
  reasons: string[];
} {
  const short = (message: string) => message.replace(entry.origin, '').replace(/^[:,] /, '');
  const remarks = (level: string) =>
    source?.remarks.filter((one) => one.level === level).map(({ message }) => message) ?? [];
  const blocking = [...(source?.extracted.mistakes ?? mistakes).map(short), ...remarks('error')];
  const final = blocking.filter((reason) => NOT_JSON.test(reason));
  if (final.length > 0) return { verdict: 'never', reasons: final };
  if (blocking.length > 0)
    return { verdict: 'edit', reasons: [...blocking, ...remarks('warning')] };
  const mended = [...mistakes.map(short), ...(source?.gaps ?? []).map(({ message }) => message)];
  return {
    verdict: mended.length > 0 ? 'extract' : 'ready',
    reasons: [...mended, ...remarks('warning')],
  };
}

import { fixedSet, type Tool, type ToolSet, VIEW_TOOL, wrongArgument } from '../../extend';
import { defineTool, Dispatcher, ToolInfo, ToolRegistry } from '../../index';
import { declarationsOf, givesText } from './declarations';
import { limitsOf, type ScriptLimits } from './limits';
import { runScript, type Setting } from './run-script';
import { NO_LOCALES } from './source';

const RUN_CODE = 'run_code';

const PURPOSE = [
  'Runs a JavaScript or TypeScript script that calls tools. Do a whole job in one script where you can.',
  'It is the body of an async function: use await, and return what you need to read. You see only that, and what console.log prints.',
  'It has `tools` and the built-ins of the language, and no imports, network, files, timers, URL or atob.',
  `${NO_LOCALES} Local time is the server's, and the clock stands at the script's start.`,
  'A failed call throws an error with a `code` and a `message`. Calls that change something run one at a time, in the order you make them, and are not undone if the script fails later.',
].join('\n');

/** All views share this declaration, so its schema is compiled once and not for each request. */
const declared = defineTool({
  name: RUN_CODE,
  description: PURPOSE,
  tags: [VIEW_TOOL],
  // No timeout: the script has its own limit, and so has each call that it makes.
  timeoutMs: Infinity,
  input: {
    type: 'object',
    properties: { code: { type: 'string', description: 'The script.' } },
    required: ['code'],
    additionalProperties: false,
  },
  run() {},
});

/**
 * A view that describes `run_code`, with which the model writes a script that calls the tools. Each
 * call in it is validated, ordered, approved and run at most once, like any other.
 *
 * @example withCode(dispatcher, { maxCalls: 100 }).describe(formats.anthropic)
 */
export function withCode<View extends Dispatcher>(
  dispatcher: View,
  options: Partial<ScriptLimits> = {},
): View {
  if (!(dispatcher instanceof Dispatcher)) {
    throw wrongArgument('withCode() needs a Dispatcher', dispatcher);
  }
  const limits = limitsOf(options);

  return dispatcher.wrap((tools) => {
    const setting: Setting = {
      limits,
      dispatcherLimits: dispatcher.limits,
      givesText: (name) => givesText(tools.find(name)?.tool()),
    };
    const entry = {
      name: RUN_CODE,
      origin: 'withCode()',
      tool: runCodeOver(tools, dispatcher, setting),
    };
    const own = ToolRegistry.over(fixedSet([entry]));
    const offered = ToolRegistry.over(tools);
    const described = ToolRegistry.of(offered.filter(isViewTool), own);
    const all = ToolRegistry.of(offered, own);
    return { list: (options) => described.list(options), find: (name) => all.find(name) };
  });
}

/** A view's own tool, such as `search_tools`. It is described beside `run_code`, and not inside it. */
const isViewTool = ({ tags }: ToolInfo) => tags.includes(VIEW_TOOL);

/**
 * Gives `run_code` for the tools that there are at the time, since they can change. Under
 * `withSearch`, a script can call more tools than are described.
 */
function runCodeOver(described: ToolSet, dispatcher: Dispatcher, setting: Setting): () => Tool {
  let last: { tools: Tool[]; hasSecrets: boolean; runCode: Tool } | undefined;
  return () => {
    const tools = described.list().map((entry) => entry.tool());
    const hasSecrets = dispatcher.runnable.list().some((entry) => entry.tool().secret);
    const isCurrent =
      last?.hasSecrets === hasSecrets &&
      last.tools.length === tools.length &&
      last.tools.every((tool, at) => tool === tools[at]);
    if (!isCurrent) last = { tools, hasSecrets, runCode: runCodeFor(tools, hasSecrets, setting) };
    return last!.runCode;
  };
}

function runCodeFor(tools: readonly Tool[], hasSecrets: boolean, setting: Setting): Tool {
  const base = declared.tool();
  const shown = tools.filter(({ info }) => !isViewTool(info));
  const description = [
    PURPOSE,
    `It may make ${setting.limits.maxCalls} calls.`,
    ...(shown.length < tools.length
      ? ['A tool that you find by searching is on `tools` too, under its name.']
      : []),
    '',
    declarationsOf(shown),
  ].join('\n');
  return {
    ...base,
    info: new ToolInfo(RUN_CODE, description, base.info.parameters, base.info),
    // A script is secret if any tool has secrets, since it holds the arguments of its calls.
    secret: hasSecrets ? ['code'] : undefined,
    invoke(_service, args, context, enter) {
      enter();
      return runScript((args as { code: string }).code, context, setting);
    },
  };
}

import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { messageOf } from '../core/errors';
import type { ToolCall } from '../core/tool-call';
import type { ToolInfo } from '../core/tool-info';
import type { ToolResult } from '../core/tool-result';
import { CommandError, EXIT } from './command-error';
import { FORMAT_NAMES, type FormatName, FORMATS } from './format-names';
import { loadDispatcher } from './load-module';
import { exit, printData, printMessage, reserveStdout } from './terminal';

export function addCallCommand(program: Command): void {
  const format = new Option('-f, --format <format>', "read a model's reply from standard input");
  program
    .command('call')
    .description("run one tool, or the calls in a model's reply")
    .argument('<module>', 'a JavaScript or TypeScript file that declares tools')
    .argument('[tool]', 'the name of the tool')
    .argument('[json]', 'its arguments as a JSON object, or - to read them from standard input')
    .addOption(format.choices(FORMAT_NAMES))
    .action(call);
}

async function call(
  path: string,
  tool: string | undefined,
  json: string | undefined,
  { format }: { format?: FormatName },
) {
  reserveStdout();
  let results: ToolResult[];
  if (tool !== undefined && !format) results = await callTool(path, tool, json);
  else if (tool === undefined && format) results = await answerReply(path, format);
  else
    throw new CommandError("Give either a tool's name, or --format and a reply on standard input.");

  for (const result of results) {
    if (result.status === 'error') printMessage(`${result.error.code}: ${result.text}`);
  }
  await exit(results.every(({ status }) => status === 'ok') ? EXIT.ok : EXIT.failed);
}

async function callTool(path: string, name: string, json?: string): Promise<ToolResult[]> {
  const dispatcher = await loadDispatcher(path);
  const args = json === '-' ? await text(process.stdin) : json;
  const results = await dispatcher.dispatch([{ name, arguments: args }]);
  for (const result of results) if (result.status === 'ok') printData(result.text);
  return results;
}

async function answerReply(path: string, format: FormatName): Promise<ToolResult[]> {
  const dispatcher = await loadDispatcher(path);
  const calls = readCalls(await text(process.stdin), format, dispatcher.registry.toolInfos());
  if (calls.length === 0) {
    throw new CommandError(`The reply has no tool call in the ${format} format.`, EXIT.failed);
  }
  const results = await dispatcher.dispatch(calls);
  printData(FORMATS[format].reply(results));
  return results;
}

function readCalls(reply: string, format: FormatName, infos: ToolInfo[]): ToolCall[] {
  try {
    return FORMATS[format].parse(format === 'xml' ? reply : JSON.parse(reply), infos);
  } catch (error) {
    throw new CommandError(
      `Standard input is not a reply in the ${format} format: ${messageOf(error)}`,
    );
  }
}

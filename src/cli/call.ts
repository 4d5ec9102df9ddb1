import { text } from 'node:stream/consumers';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../runtime/messages';
import type { ToolCall } from '../core/tool-call';
import type { JsonSchema } from '../core/tool-info';
import type { ToolResult } from '../core/tool-result';
import type { Dispatcher } from '../dispatch/dispatcher';
import { FORMAT_NAMES, type FormatName, FORMATS } from './format-names';
import { loadDispatcher, unlessStuck } from './load-module';
import { CommandError, exit, EXIT, keepStdoutForData, printData, printMessage } from './terminal';

interface CallOptions {
  format?: FormatName;
  /** The answer is wrapped in an object, since commander takes a parsed `null` for no value. */
  answer?: { answer: unknown };
}

export function addCallCommand(program: Command): void {
  const format = new Option('-f, --format <format>', "read a model's reply from standard input");
  program
    .command('call')
    .description("run one tool, or the calls in a model's reply")
    .argument('<module>', 'a JavaScript or TypeScript file that declares tools')
    .argument('[tool]', 'the name of the tool')
    .argument('[json]', 'its arguments as a JSON object, or - to read them from standard input')
    .addOption(format.choices(FORMAT_NAMES))
    .option('--answer <json>', "the answer to the tool's question, if it has one", readAnswer)
    .action(call);
}

async function call(
  path: string,
  tool: string | undefined,
  json: string | undefined,
  { format, answer }: CallOptions,
) {
  if (format && answer) throw new CommandError('--answer is for one tool. Give its name.');
  keepStdoutForData();
  let results: ToolResult[];
  if (tool !== undefined && !format) results = await callTool(path, tool, json, answer);
  else if (tool === undefined && format) results = await answerReply(path, format);
  else
    throw new CommandError("Give either a tool's name, or --format and a reply on standard input.");

  for (const result of results) {
    if (result.status === 'error') printMessage(`${result.error.code}: ${result.text}`);
  }
  await exit(results.every(({ status }) => status === 'ok') ? EXIT.ok : EXIT.failed);
}

async function callTool(
  path: string,
  name: string,
  json: string | undefined,
  answer: CallOptions['answer'],
): Promise<ToolResult[]> {
  const dispatcher = await loadDispatcher(path);
  const args = json === '-' ? await text(process.stdin) : json;
  let unanswered: JsonSchema | undefined;
  const view = dispatcher.with({
    approve(call) {
      // Only the named tool's question is answered, not that of a tool which it calls.
      if (!call.question || call.name !== name) return undefined;
      if (!answer) unanswered = call.question.schema;
      return answer;
    },
  });
  const results = await dispatch(view, [{ name, arguments: args }]);
  if (unanswered) {
    printMessage(
      `${name} has a question. Give --answer with JSON for ${JSON.stringify(unanswered)}`,
    );
  }
  for (const result of results) if (result.status === 'ok') printData(result.text);
  return results;
}

async function answerReply(path: string, format: FormatName): Promise<ToolResult[]> {
  const dispatcher = await loadDispatcher(path);
  const calls = readCalls(await text(process.stdin), format, dispatcher);
  if (calls.length === 0) {
    throw new CommandError(`The reply has no tool call in the ${format} format.`, EXIT.failed);
  }
  const results = await dispatch(dispatcher, calls);
  printData(FORMATS[format].reply(results));
  return results;
}

/** Also waits for a write that has timed out, which the command's exit would stop half way. */
async function dispatch(dispatcher: Dispatcher, calls: ToolCall[]): Promise<ToolResult[]> {
  const stuck = new CommandError(
    'A call has no result: it waits for a promise that never settles, such as that of approve.',
    EXIT.failed,
  );
  const results = await unlessStuck(dispatcher.dispatch(calls), stuck);
  const { unfinished } = await dispatcher.drain();
  if (unfinished > 0) printMessage(`Exiting with ${unfinished} unfinished writes.`);
  return results;
}

function readAnswer(json: string): CallOptions['answer'] {
  try {
    return { answer: JSON.parse(json) };
  } catch {
    throw new InvalidArgumentError(`It is not JSON. Text needs its quotes: --answer '"large"'`);
  }
}

function readCalls(reply: string, format: FormatName, { runnable }: Dispatcher): ToolCall[] {
  try {
    return FORMATS[format].parse(format === 'xml' ? reply : JSON.parse(reply), runnable);
  } catch (error) {
    throw new CommandError(
      `Standard input is not a reply in the ${format} format: ${messageOf(error)}`,
    );
  }
}

// Every name here is a promise to users. Adding one is a decision; removing one breaks them.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { root } from '../support/user-project';

const EXPORTS = {
  '.': `
    Tool Param Parallel Field Context ToolOptions ParamOptions FieldOptions
    defineTool DefinedTool ToolDefinition InputToolOptions ResultOptions ToolDecorator
    InputOf OutputOf ReturnOf WrittenAs Hook InputHook
    Class TypeOption ToolHandler ToolFilter
    registry ToolRegistry ToolInfo ToolHints ExecutionMode JsonSchema
    Dispatcher DispatcherOptions DispatchOptions Limits Middleware MemoryJournal
    ToolCall ValidatedCall ToolResult ErrorCode ToolContext Progress ToolContent ContentPart
    Hooks ToolEvent Outcome CallStream Refusal
    ToolBehaviour Question Narrowing Pause PausedCall PausedStep Decision MemoryLocks
    ToolError ToolDefinitionError TruncatedReplyError UnknownOutcomeError
    JournalError JournalErrorCode Reconciled InspectOptions ResumeOptions SettleOptions Verdict
    CallStatus CallQuery Calls RecordedCall
    formats Format ToolLookup DescribeOptions XmlFormat OpenAIChatFormat
    ProviderFormat ReplyEnding OpenAIResponsesFormat ChatChunk ChatCompletion
    InteractionEvent InteractionReply InteractionResult InteractionTool
    AnthropicEvent AnthropicMessage AnthropicResultMessage AnthropicTool AnthropicToolOptions
    BedrockEvent BedrockResponse BedrockResultMessage BedrockTool
    ChatAssistantMessage ChatTool ChatToolMessage
    GeminiResponse GeminiResultContent GeminiTool
    ResponsesCallOutput ResponsesEvent ResponsesReply ResponsesTool ResponsesToolOptions`,
  './ai-sdk':
    'aiSdkTurn aiSdkTools aiSdkApproval AiSdkApproval AiSdkOptions AiSdkTurn AiSdkTurnOptions',
  './bullmq': 'ToolQueue ToolQueueOptions createToolWorker',
  './code': 'withCode ScriptLimits',
  './extend': `
    Wrapper mapEntry Tool ToolEntry ToolSet announceChange fixedSet predicateOf
    VIEW_TOOL checkBehaviour isTimeout hashedName headOf validName untrustedTool
    checkUntrustedSchema Delegate Handover Journal Lock Locks generatedId isGeneratedId resultId
    journalChecks STATUSES JournalEntry JournalQuery StoredEntry Added Transactions
    partsAsText failure UNKNOWN_OUTCOME cleanStopReasons Ending withEnding subscribe
    defineTools portableSchema ImageLimits imageLimitsOf ImageOptions labelledText readImage resultContent
    ResultPart resultText render toPlain cutJson limitText splitNotes wasCut isJsonStructure partsOf Span
    checkHost Manifest canonicalJson decodeArguments
    isRecord listOf mapSubschemas propertiesOf resolveReference tryParseJson messageOf excerpt
    quote warn wrongArgument nearestName withinTimeLimit`,
  './generated': 'declareTools Declarations',
  './dialects': 'dialects withDialect Dialect DialectFormat HermesFormat',
  './langchain':
    'langChainTools langChainTurns LangChainOptions LangChainPause LangChainTool LangChainTurns',
  './mcp':
    'serveStdio createHttpHandler Caller GuardOptions HttpHandler HttpOptions OAuthOptions TokenClaims ServerOptions StdioOptions',
  './mcp-client': 'mcpTools McpClient McpToolSettings McpToolsOptions',
  './nestjs': 'ToolbindModule NestDispatcher NestMcpCaller NestMcpOptions ToolbindOptions',
  './opentelemetry': 'traceTools TraceOptions',
  './paging': 'withPaging PagingOptions',
  './postgres': `PostgresJournal PostgresJournalOptions PostgresLocks PostgresLocksOptions
    PostgresPool PostgresTransactions PostgresTransactionsOptions OpenTransaction`,
  './redis': 'RedisJournal RedisJournalOptions RedisLocks RedisLocksOptions RedisClient',
  './search': `searchTools withSearch nativeSearch Rank SearchOptions WithSearchOptions
    AnthropicSearchMessage ResponsesSearchOutput ResponsesSearchTool`,
};

it('each entry point exports just these values and types', () => {
  const { exports: entries } = require('../../package.json');
  const subpaths = Object.keys(entries).filter((subpath) => entries[subpath].types);
  const files = subpaths.map((subpath) => join(root, entries[subpath].types));
  const program = ts.createProgram(files, { module: ts.ModuleKind.Node20, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const namesIn = (file) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map(({ name }) => name)
      .sort();
  const found = Object.fromEntries(
    subpaths.map((subpath, index) => [subpath, namesIn(files[index])]),
  );
  const pinned = Object.entries(EXPORTS).map(([subpath, names]) => [
    subpath,
    names.trim().split(/\s+/).sort(),
  ]);
  expect(found).toEqual(Object.fromEntries(pinned));
});

it("the public types reach into no other package's folders", () => {
  const { exports: entries } = require('../../package.json');
  const files = Object.values(entries).flatMap(({ types }) => (types ? join(root, types) : []));
  const reached = new Set(files);
  const deep = [];
  for (const file of reached) {
    for (const { fileName } of ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
      const path = join(dirname(file), fileName);
      if (/^class-(transformer|validator)\//.test(fileName)) deep.push(`${file}: ${fileName}`);
      if (fileName[0] === '.') reached.add([`${path}.d.ts`, `${path}/index.d.ts`].find(existsSync));
    }
  }
  expect(reached.size).toBeGreaterThan(files.length);
  expect(deep).toEqual([]);
});

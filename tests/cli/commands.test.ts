import { commandProject } from './command-project';

const TOOLS = `
const { ToolError, ToolInfo, registry } = require('toolbind');
console.log('connecting');
process.stdout.write('connected\\n');
setInterval(() => {}, 1000);
const text = { type: 'string', description: 'The text.' };
const parameters = { type: 'object', properties: { text, times: { type: 'integer', description: 'How often.', default: 1 } }, required: ['text'] };
registry.register(new ToolInfo('repeat', 'Repeats a text.', parameters).withExecutionMode('parallel'), (args) => {
  console.log('repeating');
  return args.text.repeat(args.times ?? 1);
});
registry.register(new ToolInfo('refuse', 'Always refuses.'), () => { throw new ToolError('No\\x1b[2J.'); });
registry.register(new ToolInfo('wipe', 'Needs approval.'), () => 'wiped', { approval: true });
`;

const BROKEN = `
const { Dispatcher, Tool } = require('toolbind');
class Broken { first(a) {} second(b) {} }
for (const key of ['first', 'second']) Tool('Has an undeclared argument.')(Broken.prototype, key);
`;

const one = (name, description, parameters) =>
  `ToolRegistry.of().register(new ToolInfo('${name}', '${description}', ${JSON.stringify(parameters)}), () => 'ran')`;

let project;
let toolbind;

beforeAll(() => {
  project = commandProject();
  toolbind = project.toolbind;
  const required = "const { ToolInfo, ToolRegistry } = require('toolbind');";
  project.write({
    'tools.js': TOOLS,
    'broken.js': BROKEN,
    'broken-at-load.js': `${BROKEN} module.exports = new Dispatcher();`,
    'dispatcher.mjs': `import { Dispatcher, ToolInfo, ToolRegistry } from 'toolbind';
      import './tools.js';
      const middleware = async (call, context, next) => ({ ...(await next()), text: 'wrapped' });
      export default new Dispatcher({ registry: ${one('own', 'Is its only tool.')}, middleware });`,
    'compiled.js': `${required} require('./tools.js');
      Object.defineProperty(exports, '__esModule', { value: true });
      exports.default = Promise.resolve(${one('own', 'Is its only tool.')});`,
    'weak.js': `${required} module.exports = ${one('weak', 'Hm.', { type: 'object', properties: { a: { type: 'string' } } })};`,
    'open.js': `${required} module.exports = ${one('open', 'Takes any keys.', {
      type: 'object',
      properties: {
        a: { type: 'object', description: 'A map.', additionalProperties: { type: 'string' } },
      },
    })};`,
    'named.js': `${required} require('./tools.js'); exports.safe = ${one('own', 'Is its only tool.')};`,
    'factory.mjs': "import './tools.js'; export default function createDispatcher() {}",
    'guarded.js': `const { Tool } = require('toolbind');
      class Admin { wipe() {} }
      Tool('Is for staff only.')(Admin.prototype, 'wipe');
      Reflect.defineMetadata('__guards__', [class StaffGuard {}], Admin.prototype.wipe);`,
    'injected.js': `const { Tool } = require('toolbind');
      class Orders { constructor(database) {} count() {} }
      Tool('Counts the orders.')(Orders.prototype, 'count');`,
    'pauses.js': `const { ToolInfo, registry } = require('toolbind');
      const ask = () => ({ message: 'Which size?', schema: { type: 'string' } });
      const output = { type: 'object', properties: { id: { type: 'string' } } };
      registry.register(new ToolInfo('order', 'Orders a shirt.'), (_args, { answer }) => answer, { ask });
      registry.register(new ToolInfo('photo', 'Takes a photo.', undefined, { output }), () => {}, { external: true });`,
    'undecided.js': `const { Dispatcher, ToolInfo, registry } = require('toolbind');
      registry.register(new ToolInfo('wipe', 'Needs approval.'), () => 'wiped', { approval: true });
      module.exports = new Dispatcher({ approve: () => new Promise(() => {}) });`,
    'logging.js': `const { Dispatcher, ToolInfo, registry } = require('toolbind');
      registry.register(new ToolInfo('find', 'Quotes its argument.'), ({ id }) => { throw new Error('No ' + id); });
      module.exports = new Dispatcher({ onEvent: ({ name }) => console.log(name) });`,
    'stuck.js': 'module.exports = new Promise(() => {});',
    'syntax.js': '\nconst = 1;',
    'empty.js': '',
    'throws.js': "throw new Error('No database.');",
    'decorated.ts': 'class A { @Tool() a(b: string) {} }',
    'terminal.js': 'process.stdout.isTTY = true;',
  });
});
afterAll(() => project.remove());

describe('toolbind', () => {
  it('prints its version and its help', () => {
    const { version } = require('../../package.json');
    expect(toolbind(['--version']).stdout).toBe(`${version}\n`);
    expect(toolbind(['--help']).stdout).toMatch(/extract.*list.*call.*check/s);
  });

  it.each([
    [['lsit'], 'Did you mean list?'],
    [['list'], "missing required argument 'module'"],
    [['list', 'tools.js', '--format', 'yaml'], 'Allowed choices are xml'],
    [['list', 'tools.js', '--strict'], '--strict needs --format'],
    [['list', 'absent.js'], 'absent.js is not a file'],
    [['list', 'empty.js'], 'empty.js declares no tools'],
    [['list', 'throws.js'], 'throws.js failed to load: No database.'],
    [['list', 'decorated.ts'], 'install tsx'],
    [['list', 'stuck.js'], 'a promise that never settles'],
    [['list', 'syntax.js'], 'syntax.js:2'],
    [['call', 'named.js', 'refuse'], 'its own choice of tools as "safe"'],
    [['call', 'factory.mjs', 'refuse'], 'exports a function'],
    [['call', 'guarded.js', 'wipe'], 'Nest guards on Admin.wipe'],
    [['call', 'tools.js'], "Give either a tool's name"],
    [['call', 'tools.js', '--format', 'anthropic'], 'not a reply in the anthropic format'],
    [['call', 'pauses.js', 'order', '--answer', 'L'], 'Text needs its quotes'],
    [['call', 'pauses.js', '-f', 'xml', '--answer', '1'], '--answer is for one tool'],
    [['extract'], 'npm install --save-dev ts-morph'],
  ])('answers %j with status 2 and a message without a stack trace', (args, message) => {
    const run = toolbind(args);
    expect(run).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect(run.stderr).not.toMatch(/^\s+at /m);
  });
});

describe('toolbind list', () => {
  it("prints a table, sends the module's own output to stderr, and ends despite its timer", () => {
    expect(toolbind(['list', 'tools.js'])).toMatchObject({
      status: 0,
      stderr: 'connecting\nconnected\n',
      stdout: [
        'TOOL    MODE        PARAMETER  TYPE',
        'refuse  sequential',
        'repeat  parallel    text       a string',
        '                    times?     an integer (default 1)',
        'wipe    sequential\n',
      ].join('\n'),
    });
  });

  it('says which tools ask, run in the client or describe their output', () => {
    expect(toolbind(['list', 'pauses.js']).stdout.split('\n\n')[1]).toBe(
      'order may ask the user a question.\nphoto runs in the client; returns { id }.\n',
    );
  });

  it('prints definitions in a format', () => {
    const { stdout } = toolbind(['list', 'tools.js', '--format', 'openai-chat', '--strict']);
    expect(JSON.parse(stdout)[1].function).toMatchObject({ name: 'repeat', strict: true });
    expect(toolbind(['list', 'tools.js', '-f', 'xml']).stdout).toMatch(/^<tools>.*<\/tools>\n$/s);
  });

  it.each(['dispatcher.mjs', 'compiled.js'])('prefers the default export of %s', (module) => {
    const { stdout } = toolbind(['list', module, '--format', 'anthropic']);
    expect(JSON.parse(stdout).map((tool) => tool.name)).toEqual(['own']);
  });

  it('fails with the messages of all definition errors', () => {
    const stderr = expect.stringMatching(
      /^error: Broken.first, argument 1: .*\nBroken.second, .*\n$/,
    );
    expect(toolbind(['list', 'broken.js'])).toMatchObject({ status: 1, stdout: '', stderr });
  });
});

describe('toolbind call', () => {
  it("prints the result's text, whole and exactly", () => {
    const input = JSON.stringify({ text: '\x1b[1m', times: 40_000 });
    const run = toolbind(['call', 'tools.js', 'repeat', '-'], { input });
    expect(run).toMatchObject({ status: 0, stdout: `${'\x1b[1m'.repeat(40_000)}\n` });
  });

  it('spells out control characters for a terminal', () => {
    const args = ['call', 'tools.js', 'repeat', JSON.stringify({ text: 'a\x1b[2J\rb\x9b\nc' })];
    const { stdout } = toolbind(args, { node: ['--require', './terminal.js'] });
    expect(stdout).toBe('a\\u001b[2J\\u000db\\u009b\nc\n');
  });

  it.each([
    [['repeat', '{"txt":"a"}'], 'invalid_arguments: '],
    [['repeet'], 'unknown_tool: '],
    [['refuse'], 'tool_error: No\\u001b[2J.'],
    [['wipe'], 'denied: '],
  ])('answers %j with status 1 and the error on stderr', (args, message) => {
    const stderr = expect.stringContaining(message);
    expect(toolbind(['call', 'tools.js', ...args])).toMatchObject({
      status: 1,
      stdout: '',
      stderr,
    });
  });

  it.each([
    [['find', JSON.stringify({ id: '\x1b[2J\x9b' })], 'No \\u001b[2J\\u009b'],
    [['a\x1b[2J\x9b'], 'a\\u001b[2J\\u009b'],
  ])("spells out control characters in what a module's dispatcher logs for %j", (args, spelled) => {
    const { stderr } = toolbind(['call', 'logging.js', ...args]);
    expect(stderr).toContain(spelled);
    expect(stderr).not.toMatch(/[^\P{Cc}\n]/u);
  });

  it.each([[['wipe']], [['--format', 'xml']]])('fails if approve never settles: %j', (args) => {
    const input = '<invoke><tool_name>wipe</tool_name></invoke>';
    const stderr = expect.stringMatching(/^error: .*never settles.*\n$/);
    const run = toolbind(['call', 'undecided.js', ...args], { input });
    expect(run).toMatchObject({ status: 1, stdout: '', stderr });
  });

  it("shows a tool's question, and takes a valid answer to it", () => {
    const order = (...args) => toolbind(['call', 'pauses.js', 'order', ...args]);
    const stderr = expect.stringMatching(/--answer .*"string".*Which size\?/s);
    expect(order()).toMatchObject({ status: 1, stdout: '', stderr });
    expect(order('--answer', '"L"')).toMatchObject({ status: 0, stdout: 'L\n', stderr: '' });
    expect(order('--answer', '[]')).toMatchObject({ status: 1, stdout: '' });
  });

  it('denies a tool that runs in the client, and approves nothing with --answer', () => {
    expect(toolbind(['call', 'pauses.js', 'photo']).stderr).toMatch(/^denied: .*in the client/);
    expect(toolbind(['call', 'tools.js', 'wipe', '--answer', 'true']).status).toBe(1);
  });

  it('names the fix for a class that it cannot create, without a stack trace', () => {
    const { status, stderr } = toolbind(['call', 'injected.js', 'count']);
    expect([status, stderr]).toEqual([1, expect.stringContaining('has constructor arguments')]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  it('lets a write that has timed out end before it exits', () => {
    project.write({
      'slow.js': `const { ToolInfo, registry } = require('toolbind');
        registry.register(new ToolInfo('move', 'Moves money in two steps.'), async (_, { signal }) => {
          await require('node:events').once(signal, 'abort');
          await require('node:timers/promises').setTimeout(200);
          console.error('second step');
        }, { timeoutMs: 20 });`,
    });
    expect(toolbind(['call', 'slow.js', 'move']).stderr).toMatch(/second step\n.*timed out/);
  });

  it("runs through the module's own dispatcher", () => {
    expect(toolbind(['call', 'dispatcher.mjs', 'own']).stdout).toBe('wrapped\n');
  });

  it('answers a scripted reply on standard input', () => {
    const use = { type: 'tool_use', id: 't1', name: 'repeat', input: { text: 'a', times: 2 } };
    const input = JSON.stringify({ content: [use], stop_reason: 'tool_use' });
    const run = toolbind(['call', 'tools.js', '--format', 'anthropic'], { input });
    expect(run.status).toBe(0);
    expect(JSON.parse(run.stdout)).toEqual([
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 't1', content: 'aa' }] },
    ]);
  });

  it('reads a reply as respond does, also for a tool that search does not describe', () => {
    const ids = { type: 'array', items: { type: 'integer' } };
    project.write({
      'searched.js': `const { Dispatcher, ToolInfo, ToolRegistry } = require('toolbind');
        const info = new ToolInfo('echo', 'Gives its arguments back.', ${JSON.stringify({ type: 'object', properties: { ids } })});
        const registry = ToolRegistry.of().register(info, (args) => args);
        module.exports = require('toolbind/search').withSearch(new Dispatcher({ registry }));`,
    });
    const input =
      '<invoke><tool_name>echo</tool_name><parameters><ids><item>1</item></ids></parameters></invoke>';
    const run = toolbind(['call', 'searched.js', '--format', 'xml'], { input });
    expect(run).toMatchObject({ status: 0, stdout: expect.stringContaining('[1]') });
  });

  it('fails if a call of the reply does, or if it has none', () => {
    const answer = (input) => toolbind(['call', 'tools.js', '--format', 'xml'], { input });
    expect(answer('<invoke><tool_name>wipe</tool_name></invoke>')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('<error>'),
    });
    expect(answer('Hello.')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('no tool call'),
    });
  });
});

describe('toolbind check', () => {
  it('passes sound tools', () => {
    expect(toolbind(['check', 'tools.js', '--strict'])).toMatchObject({ status: 0, stdout: '' });
  });

  it.each(['broken.js', 'broken-at-load.js'])('reports every definition error of %s', (module) => {
    const stdout = expect.stringMatching(/^error: Broken.first, .*\nerror: Broken.second, .*\n$/);
    expect(toolbind(['check', module])).toMatchObject({ status: 1, stdout });
  });

  it('notes tools that ask, run in the client or have an unchecked output', () => {
    const stdout = expect.stringMatching(
      /^note: order: it may ask.*\nnote: photo: it runs in the client.*\nnote: photo: its output is described but not checked.*\n$/,
    );
    expect(toolbind(['check', 'pauses.js'])).toMatchObject({ status: 0, stdout });
  });

  it('says roughly how many tokens the definitions take', () => {
    expect(toolbind(['check', 'tools.js']).stderr).toMatch(
      /^The definitions take about \d{2}0 tokens/m,
    );
  });

  it('warns of weak descriptions once, and fails for them on request', () => {
    expect(toolbind(['check', 'weak.js'])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^warning: weak: the description .*\nwarning: .*"a".*\n$/),
      stderr: '0 errors, 2 warnings.\n',
    });
    expect(toolbind(['check', 'weak.js', '--fail-on-warning']).status).toBe(1);
  });

  it('notes what strict mode would refuse, and fails for it with --strict', () => {
    const check = (...options) => toolbind(['check', 'open.js', ...options]);
    const refusal = (level) => expect.stringContaining(`${level}: open cannot be sent to OpenAI`);
    expect(check()).toMatchObject({ status: 0, stdout: refusal('note') });
    expect(check('--strict')).toMatchObject({ status: 1, stdout: refusal('error') });
    expect(check('--strict', '--format', 'gemini', 'xml')).toMatchObject({ status: 0, stdout: '' });
  });
});

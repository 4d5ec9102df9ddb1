// Costs that grow with an application: many tools, and lists of entities.
import assert from 'node:assert/strict';
import { Exclude } from 'class-transformer';
import { defineTool, Dispatcher, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT } from './declare';
import { elapsed, interleaved, printTable } from './measure';

const ROUNDS = 31;

/** Gives a function that measures the microseconds of one `work`. */
const timer = (times: number, work: () => unknown) => async () => {
  const ms = await elapsed(async () => {
    for (let n = 0; n < times; n++) await work();
  });
  return (ms * 1000) / times;
};

function dispatcherWith(count: number): Dispatcher {
  const registry = ToolRegistry.of();
  for (let n = 0; n < count; n++) registry.register(new ToolInfo(`tool_${n}`, ABOUT), () => 'done');
  return new Dispatcher({ registry });
}

const content = [{ type: 'tool_use', id: 'c1', name: 'tool_0', input: {} }];
const reply = { stop_reason: 'tool_use', content };
const xml = '<invoke><tool_name>tool_0</tool_name></invoke>';

const USES: Record<string, (dispatcher: Dispatcher) => Promise<unknown>> = {
  '`respond`': (dispatcher) => dispatcher.respond(formats.anthropic, reply),
  '`respond` in XML': (dispatcher) => dispatcher.respond(formats.xml, xml),
  '`filter`, then `respond`': (dispatcher) =>
    dispatcher.filter(/^tool/).respond(formats.anthropic, reply),
  '`with`, then `respond`': (dispatcher) =>
    dispatcher.with({ authorize: () => true }).respond(formats.anthropic, reply),
};

class User {
  name = 'Ada Lovelace';
  email = 'ada@example.com';
  logins = 12;
  isActive = true;
  @Exclude() passwordHash = 'f3a9';
  constructor(readonly id: number) {}
}

const row = (label: string, [base = NaN, measured = NaN]: number[]) => [
  label,
  `${base.toFixed(1)} µs`,
  `${measured.toFixed(1)} µs`,
  `${(measured / base).toFixed(2)}x`,
];

export async function scale(): Promise<void> {
  const dispatchers = [1, 10_000].map(dispatcherWith);
  const rows = [];
  for (const [label, use] of Object.entries(USES)) {
    for (const dispatcher of dispatchers)
      assert.match(JSON.stringify(await use(dispatcher)), /done/);
    const timers = dispatchers.map((dispatcher) => timer(1_000, () => use(dispatcher)));
    rows.push(row(label, await interleaved(ROUNDS, timers)));
  }
  printTable('Many tools', [['', 'One tool', '10,000 tools', 'Ratio'], ...rows]);

  const users = Array.from({ length: 100 }, (_, id) => new User(id));
  const list = defineTool({ name: 'list', description: ABOUT, run: () => users });
  const dispatcher = new Dispatcher({ registry: ToolRegistry.of(list) });
  const call = () => dispatcher.dispatch([{ name: 'list' }]);
  assert.match((await call())[0]!.text, /^(?!.*passwordHash).*"id":99/);
  const times = await interleaved(ROUNDS, [
    timer(100, () => JSON.stringify(users)),
    timer(100, call),
  ]);
  printTable('Entities', [
    ['', '`JSON.stringify`', 'A whole call', 'Ratio'],
    row('100 with `@Exclude`', times),
  ]);
}

// Measures one call with the toolbind in the given folder, each time its parent process asks.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { flat, nested } from './workloads';

const [folder = '', workloadName] = process.argv.slice(2);
const { Dispatcher, Field, Param, Tool } = createRequire(__filename)(
  folder,
) as typeof import('toolbind');
const { dto, handler, valid } = workloadName === nested.name ? nested : flat;
const times = workloadName === nested.name ? 3_000 : 20_000;

/** The flat tool's properties without their rules, which leaves the dispatcher's own cost. */
class Unchecked {}
for (const [key, type] of Object.entries({ query: String, limit: Number, sort: String })) {
  Field('A property.', { type })(Unchecked.prototype, key);
}

class Service {
  run(args: never) {
    return handler(args);
  }
}
Param({ type: workloadName === 'No validators' ? Unchecked : dto })(Service.prototype, 'run', 0);
Tool('A tool that the benchmark declares.')(Service.prototype, 'run', {});
const dispatcher = new Dispatcher();

/** Microseconds of CPU time for a call, which other work on the machine disturbs less than the clock. */
async function measure(): Promise<number> {
  const start = process.cpuUsage();
  for (let n = 0; n < times; n++) {
    const [result] = await dispatcher.dispatch([{ id: 'c1', name: 'run', arguments: valid }]);
    if (result?.status !== 'ok') assert.fail(result?.text);
  }
  const { user, system } = process.cpuUsage(start);
  return (user + system) / times;
}

process.on('message', () => void measure().then((micros) => process.send?.(micros)));

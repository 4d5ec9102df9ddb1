// A reporter for node:test that writes one line of JSON for each case. See child-process.ts.
const { inspect } = require('node:util');

module.exports = async function* report(events) {
  const names = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') names.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const { error, type: kind } = data.details;
    // A suite is listed only for a failure of its own, such as that of a hook.
    if (kind === 'suite' && (!error || error.failureType === 'subtestsFailed')) continue;
    const name = [...names.slice(0, data.nesting), data.name].join(' › ');
    const failure = error && inspect(error.cause ?? error);
    yield `${JSON.stringify({ name, failure, skipped: Boolean(data.skip || data.todo) })}\n`;
  }
  // A process that exits early never gets here, whatever its status.
  yield 'end\n';
};

// A worker process for tests to kill. It logs each run to a file, which no crash of Redis touches.
const { appendFileSync } = require('node:fs');
const { setTimeout: delay } = require('node:timers/promises');
const { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } = require('toolbind');
const { createToolWorker } = require('toolbind/bullmq');

const [url, logFile] = process.argv.slice(2);

async function run({ note }, { callId }) {
  appendFileSync(logFile, `${callId}\n`);
  if (note === 'crash') process.kill(process.pid, 'SIGKILL');
  await delay(20);
  return callId;
}

const info = (name) => new ToolInfo(name, 'Logs its run.', { type: 'object' });
const registry = ToolRegistry.of()
  .register(info('find').withExecutionMode(ExecutionMode.Parallel), run)
  .register(info('note'), run);

createToolWorker('tools', new Dispatcher({ registry }), {
  connection: { url, retryStrategy: () => 50 },
  concurrency: 8,
  lockDuration: 2_000,
  stalledInterval: 250,
  runRetryDelay: 100,
}).on('error', () => {});
process.on('disconnect', () => process.exit());

// Prints the milliseconds of CPU time that toolbind or zod takes to describe some tools for the
// first time, with or without declaring them.
import assert from 'node:assert/strict';
import { registry } from 'toolbind';
import { z } from 'zod';
import { freshDto, serviceOf } from './declare';

const [who, length] = [process.argv[2], Number(process.argv[3])];

function declareTools(): () => { properties?: unknown }[] {
  if (who === 'toolbind') {
    for (let n = 0; n < length; n++) serviceOf(`tool${n}`, freshDto(), () => {});
    return () => registry.toolInfos().map((info) => info.parameters);
  }
  const schemas = Array.from({ length }, () =>
    z.strictObject({
      query: z.string().min(1).max(80),
      limit: z.number().int().min(1).max(50),
      sort: z.string(),
    }),
  );
  return () => schemas.map((schema) => z.toJSONSchema(schema));
}

const before = process.cpuUsage();
const describe = declareTools();
const start = process.argv[4] === 'declaring' ? before : process.cpuUsage();
const described = describe();
const { user, system } = process.cpuUsage(start);
console.log((user + system) / 1000);
assert.deepEqual(described[length - 1]?.properties, {
  query: { type: 'string', minLength: 1, maxLength: 80 },
  limit: { type: 'integer', minimum: 1, maximum: 50 },
  sort: { type: 'string' },
});

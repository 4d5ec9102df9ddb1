import { checkHost } from '../../extend';

checkHost('toolbind/opentelemetry', {
  name: '@opentelemetry/api',
  works: '>=1.0.0',
  newestMajor: 1,
  load: () => require('@opentelemetry/api') as object,
  marks: ['trace', 'diag', 'SpanStatusCode'],
});

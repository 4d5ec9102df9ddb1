import { checkHost } from '../../runtime/check-host';

checkHost('toolbind/opentelemetry', {
  name: '@opentelemetry/api',
  oldest: '1.0.0',
  newestMajor: 1,
  load: () => require('@opentelemetry/api') as object,
  marks: ['trace', 'diag', 'SpanStatusCode'],
});

import type { StandardSchemaV1 } from '@standard-schema/spec';
import { onFirstCall } from '../../runtime/on-first-call';

export const isStandardSchema = (schema: object): schema is StandardSchemaV1 =>
  '~standard' in schema;

export const jsonSchemaType = onFirstCall(
  () => (require('./json-schema-type') as typeof import('./json-schema-type')).jsonSchemaType,
);

export const standardSchemaType = onFirstCall(
  () =>
    (require('./standard-schema-type') as typeof import('./standard-schema-type'))
      .standardSchemaType,
);

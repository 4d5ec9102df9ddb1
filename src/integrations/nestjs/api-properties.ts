import type { Class } from '../../../decorators/options';
import { type Hint, hintFields } from '../../registry/hints';
import { lineageOf } from '../../registry/lineage';
import { metadataOf } from '../../schema/validators/storage';

/** Where @nestjs/swagger, which need not be installed, keeps the options of `@ApiProperty`. */
const API_PROPERTY = 'swagger/apiModelProperties';

interface ApiProperty {
  description?: string;
  /** A class, a function that gives one, or a JSON Schema type. */
  type?: Partial<Class> | string;
  isArray?: boolean;
}

/** Lets `@ApiProperty({ description })` describe a DTO's properties to the model. */
export function useApiProperties(): void {
  hintFields(hintsOf);
}

function hintsOf(type: Class, groups: readonly string[]): Map<string, Hint> | undefined {
  // A hint lets the model set a property, which documenting it must not.
  const keys = [...metadataOf(lineageOf(type), groups).keys()];
  const optionsOf = (key: string) =>
    Reflect.getMetadata(API_PROPERTY, type.prototype, key) as ApiProperty | undefined;
  // Hinted properties are listed first, so it is all or none, and their order stays.
  if (!keys.some(optionsOf)) return undefined;
  return new Map(keys.map((key) => [key, hintOf(optionsOf(key) ?? {})]));
}

function hintOf({ description, type, isArray }: ApiProperty): Hint {
  // Swagger 11's PartialType gives every documented property an @IsOptional, and no `design:type`.
  const designType = isArray ? Array : typeof type !== 'string' && type?.prototype && type;
  return { ...(description && { description }), ...(designType && { designType }) };
}

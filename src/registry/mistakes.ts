import { ToolDefinitionError } from '../core/errors';
import { messageOf, warnOnce } from '../runtime/messages';

/** A mistake in a declaration, with its place first: `Orders.find, argument 2: …`. */
export function mistake({ where }: { where: string }, problem: string): ToolDefinitionError {
  return new ToolDefinitionError(`${where}: ${problem}`);
}

/** The mistake for a schema that could not be described or compiled. */
export function unusableSchema(site: { where: string }, cause: unknown): ToolDefinitionError {
  return mistake(site, `the schema cannot be used: ${messageOf(cause).replace(/\.$/, '')}.`);
}

/**
 * `items.map(build)`, which goes on after a `ToolDefinitionError` and then throws them as one, a
 * line each. Otherwise a programmer would learn of one mistake for each start.
 */
export function buildAll<Item, Built>(
  items: readonly Item[],
  build: (item: Item, index: number) => Built,
): Built[] {
  const mistakes: ToolDefinitionError[] = [];
  const built: Built[] = [];
  items.forEach((item, index) => {
    try {
      built.push(build(item, index));
    } catch (error) {
      if (!(error instanceof ToolDefinitionError)) throw error;
      mistakes.push(error);
    }
  });
  if (mistakes.length === 0) return built;
  if (mistakes.length === 1) throw mistakes[0]!;
  throw new ToolDefinitionError([...new Set(mistakes.map(({ message }) => message))].join('\n'));
}

export function warnOfWeakDescription(origin: string, name: string): void {
  warnOnce(
    'TOOLBIND_SHORT_DESCRIPTION',
    `${origin}: the description of "${name}" is missing or very short. Models choose tools by ` +
      'it: say what the tool does and when to use it.',
  );
}

export function warnOfNoTools(): void {
  warnOnce(
    'TOOLBIND_NO_TOOLS',
    'No class with a @Tool method has been loaded. TypeScript drops an import that is only used ' +
      "as a type: write import './orders', or pass ToolRegistry.of(Orders).",
  );
}

export function warnOfDroppedNull({
  where,
  decorator,
}: {
  where: string;
  decorator: string;
}): void {
  warnOnce(
    'TOOLBIND_NULL_DROPPED',
    `${where}: a model sent null, which was read as "left out". toolbind cannot tell whether the ` +
      `type allows null. Give ${decorator} the option { nullable: true } to receive it, or ` +
      '{ nullable: false } to keep this reading, or generate the types with "toolbind extract".',
  );
}

export function warnOfEmptyDto(where: string, name: string): void {
  warnOnce(
    'TOOLBIND_EMPTY_DTO',
    `${where}: ${name} has no property that a model can set, and toolbind cannot tell whether it ` +
      'is meant to be empty. Give its properties class-validator decorators or @Field, or ' +
      'generate the types with "toolbind extract". If it is empty, remove the parameter.',
  );
}

export function warnOfUntypedProperty(where: string, subject: string): void {
  warnOnce(
    'TOOLBIND_UNTYPED_PROPERTY',
    `${where}: ${subject} described as any JSON value, since nothing says more. Add a validator ` +
      'such as @IsString(), or export the class and generate the types with "toolbind extract".',
  );
}

export function warnOfHiddenUnion(where: string): void {
  warnOnce(
    'TOOLBIND_UNTYPED_PROPERTY',
    `${where}: its @ValidateIf lets text through, but only its class is described. Export the ` +
      'class and generate the types with "toolbind extract", which describes both.',
  );
}

export function warnOfShadowedImport(origin: string, name: string): void {
  warnOnce(
    'TOOLBIND_IMPORT_LEFT_OUT',
    `A server's tool is left out, because the name "${name}" is taken by ${origin}. ` +
      'Give mcpTools() another prefix.',
  );
}

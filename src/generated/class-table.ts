import type { Class } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import type { Declarations } from './declarations';

/** The generated file's classes. In an import cycle, some are not loaded yet. */
export class ClassTable {
  private readonly waiting: Map<string, () => Class>;
  private readonly loaded = new Map<string, Class>();
  private readonly names = new Map<Class, string>();

  constructor(classes: Declarations['classes']) {
    this.waiting = new Map(Object.entries(classes));
  }

  find(name: string): Class | undefined {
    this.catchUp();
    return this.loaded.get(name);
  }

  get(name: string): Class {
    const type = this.find(name);
    if (type) return type;
    throw new ToolDefinitionError(
      `The generated file names the class ${name}, which is not loaded. Run "toolbind extract" ` +
        'again or, in an import cycle, build the Dispatcher after that class is defined.',
    );
  }

  nameOf(type: Class): string | undefined {
    this.catchUp();
    return this.names.get(type);
  }

  private catchUp(): void {
    for (const [name, reference] of this.waiting) {
      const type = ifInitialised(reference);
      if (!type) continue;
      this.waiting.delete(name);
      this.loaded.set(name, type);
      this.names.set(type, name);
    }
  }
}

/** An import that is not ready is undefined in CommonJS, and throws in an ES module. */
function ifInitialised(reference: () => Class | undefined): Class | undefined {
  try {
    return reference();
  } catch {
    return undefined;
  }
}

// What `toolbind check` learns from the source. It does in memory what the generated file would.
import { ts } from 'ts-morph';
import type { Class } from '../../../decorators/options';
import { type MethodRecord, records } from '../../../decorators/records';
import { declareTools } from '../../generated';
import { declaringClass } from '../../registry/class-entries';
import { isDtoClass } from '../../registry/types/named-type';
import { allMetadata } from '../../metadata/class-validator';
import { Extraction, whereIs } from './extraction';
import { openProject } from './open-project';
import { declarationsOf } from './print-file';
import { readTools } from './read-tools';

/** Something that the source shows of a method, with its place. */
export interface Remark {
  level: 'error' | 'warning';
  message: string;
}

/**
 * Gives the loaded tools the types of their source, as `extract` would. The answer has an entry
 * for each tool whose method is in the project.
 */
export function applySource(configFile: string): Map<MethodRecord, Remark[]> {
  const found = new Extraction(openProject(configFile));
  const loaded = new LoadedClasses();
  const keys = new Set(records.log.map(({ key }) => key));
  const recordOf = ({ parent, name }: ts.ClassElement) => {
    const key = name?.getText() ?? '';
    const type = keys.has(key) && ts.isClassLike(parent) ? loaded.find(parent) : undefined;
    const record = [type?.prototype, type]
      .map((holder) => holder && records.methods.get(holder)?.get(key))
      .find(Boolean);
    return record?.tool && record;
  };

  const { tools, methods } = readTools(found, (node) => recordOf(node) !== undefined);
  const classes = Array.from(found.classes, ([{ valueDeclaration }, { name }]) => {
    // A class that has no decorator may not be loaded. The source then says all about it.
    const type = loaded.find(valueDeclaration as ts.ClassLikeDeclaration) ?? class {};
    return [name, () => type] as const;
  });
  declareTools({ ...declarationsOf(tools, found), classes: Object.fromEntries(classes) });

  return new Map(
    methods.map(({ node, skipped, obstacles }) => [
      recordOf(node)!,
      [
        ...obstacles.map((one) => remarkOf(one, one.isCertain ? 'error' : 'warning')),
        ...skipped.map((one) => remarkOf(one, 'warning')),
      ],
    ]),
  );
}

function remarkOf(about: { node: ts.Node; message: string }, level: Remark['level']): Remark {
  return { level, message: `${about.message} (${whereIs(about.node)})` };
}

/** The classes of the running program, to be found by their declarations in the source. */
class LoadedClasses {
  /** Each with the files that export it. Only CommonJS shows those. */
  private readonly byName = new Map<string, Map<Class, string[]>>();

  constructor() {
    for (const record of records.log) {
      this.add(declaringClass(record));
      const types = Reflect.getMetadata('design:paramtypes', record.holder, record.key) as
        unknown[] | undefined;
      for (const type of types ?? []) this.add(type);
    }
    for (const { target } of allMetadata()) this.add(target);
    for (const [file, module] of Object.entries(require.cache)) {
      if (/[\\/]node_modules[\\/]/.test(file)) continue;
      // Only plain values count: a getter is a re-export, which leads to another file.
      const exported = Object.getOwnPropertyDescriptors(Object(module?.exports) as object);
      for (const { value } of Object.values(exported)) this.add(value, file);
    }
  }

  /** Of several with its name, the one from the file whose path ends most like the source's. */
  find(node: ts.ClassLikeDeclaration): Class | undefined {
    const stepsOf = (file: string) =>
      file
        .replace(/\.\w+$/, '')
        .split(/[\\/]/)
        .reverse();
    const source = stepsOf(node.getSourceFile().fileName);
    const shared = (file: string) =>
      [...stepsOf(file), ''].findIndex((step, at) => step !== source[at]);
    const candidates = [...(this.byName.get(node.name?.text ?? '') ?? [])]
      .map(([type, files]) => ({
        type,
        fit: files.length > 0 ? Math.max(...files.map(shared)) : 0.5,
      }))
      .sort((a, b) => b.fit - a.fit);
    const [best, next] = candidates;
    return best && best.fit !== next?.fit ? best.type : undefined;
  }

  private add(type: unknown, file?: string): void {
    if (!isDtoClass(type)) return;
    const named = this.byName.get(type.name) ?? new Map<Class, string[]>();
    this.byName.set(
      type.name,
      named.set(type, [...(named.get(type) ?? []), ...(file ? [file] : [])]),
    );
  }
}

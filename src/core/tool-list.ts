import type { ToolInfo } from './tool-info';

const FIND = Symbol.for('toolbind.findInfo');

interface Tools {
  toolInfos(): ToolInfo[];
  get(name: string): ToolInfo | undefined;
}

/**
 * A registry's tools as the list that a format's `parse` takes. It is filled only when something
 * looks into it, so that a reply costs the same with ten thousand tools as with one.
 */
export function toolListOf(tools: Tools): readonly ToolInfo[] {
  let isFilled = false;
  const filled = (list: ToolInfo[]) => {
    if (!isFilled) Object.assign(list, tools.toolInfos());
    isFilled = true;
    return list;
  };
  return new Proxy<ToolInfo[]>([], {
    get: (list, key): unknown =>
      key === FIND ? (name: string) => tools.get(name) : Reflect.get(filled(list), key),
    has: (list, key) => Reflect.has(filled(list), key),
    ownKeys: (list) => Reflect.ownKeys(filled(list)),
    getOwnPropertyDescriptor: (list, key) => Reflect.getOwnPropertyDescriptor(filled(list), key),
  });
}

/** The tool of this name in any list. It does not fill one from `toolListOf`. */
export function findInfo(infos: readonly ToolInfo[], name: string): ToolInfo | undefined {
  const find = Reflect.get(infos, FIND) as Tools['get'] | undefined;
  return find ? find(name) : infos.find((info) => info.name === name);
}

import { quote } from '../../runtime/messages';
import { decodeText, HOW_TO_ESCAPE, parameterName, type Tag, withoutLayout } from './markup';

/** A view of one element of an invoke. Its content is only split into children on request. */
export class Element {
  /** The tag's name, or the one that `<parameter name="…">` gives. */
  readonly name: string;
  readonly attributes: string;
  readonly namedByAttribute: boolean;
  /** Whether nothing in it is decoded. */
  readonly verbatim: boolean;

  /** `first` and `last` are indexes into `tags`. The invoke's own lie just outside the list. */
  constructor(
    private readonly body: string,
    private readonly tags: readonly Tag[],
    private readonly first = -1,
    private readonly last = tags.length,
    insideVerbatim = false,
  ) {
    const tag = tags[first] ?? { name: 'invoke', attributes: '' };
    const given = parameterName(tag);
    this.name = given ?? tag.name;
    this.attributes = tag.attributes;
    this.namedByAttribute = given !== undefined;
    this.verbatim = insideVerbatim || this.namedByAttribute;
  }

  /** The content as it was written. */
  get source(): string {
    return this.body.slice(this.start, this.end);
  }

  /** The content as a string value. */
  get text(): string {
    return this.verbatim ? this.source : decodeText(withoutLayout(this.source));
  }

  get startsWithTag(): boolean {
    const next = this.skipLayout(this.start);
    return next < this.end && this.tags[this.tagFrom(next, this.first + 1)]?.start === next;
  }

  /** How deep the elements inside it nest. */
  get depth(): number {
    const open: number[] = [];
    let deepest = 0;
    for (let index = this.first + 1; index < this.last; index++) {
      while ((open.at(-1) ?? Infinity) <= index) open.pop();
      const partner = this.tags[index]?.partner;
      if (partner !== undefined) deepest = Math.max(deepest, open.push(partner));
    }
    return deepest;
  }

  /**
   * The elements that make up the content, or else what is wrong with it. `holdsText` picks the
   * children that may mention their own opening tag, as `<name>Dear <name>,</name>` does.
   */
  children(holdsText?: (name: string) => boolean): Element[] | string {
    const children: Element[] = [];
    let index = this.first + 1;
    for (let at = this.skipLayout(this.start); at < this.end;) {
      index = this.tagFrom(at, index);
      const tag = this.tags[index];
      if (tag?.start !== at || tag.kind === 'close') {
        const stray = quote(this.body.slice(at, this.end), 40);
        return `${stray} stands where an opening tag should. ${HOW_TO_ESCAPE}`;
      }
      const name = parameterName(tag) ?? tag.name;
      let last = tag.kind === 'empty' ? index : tag.partner;
      if (last === undefined && holdsText?.(name)) last = this.onlyClosing(index, tag.name);
      if (last === undefined || last >= this.last) {
        return `${quote(name)} has no closing tag of its own. ${HOW_TO_ESCAPE}`;
      }
      children.push(new Element(this.body, this.tags, index, last, this.verbatim));
      at = this.skipLayout(this.tags[last]?.end ?? this.end);
      index = last + 1;
    }
    return children;
  }

  private get start(): number {
    return this.tags[this.first]?.end ?? 0;
  }

  private get end(): number {
    return Math.max(this.start, this.tags[this.last]?.start ?? this.body.length);
  }

  private tagFrom(position: number, index: number): number {
    while ((this.tags[index]?.start ?? Infinity) < position) index++;
    return index;
  }

  /** The first closing tag of this name, unless another parameter opens before it. */
  private onlyClosing(opening: number, name: string): number | undefined {
    for (let index = opening + 1; index < this.last; index++) {
      const tag = this.tags[index];
      if (tag?.name !== name) continue;
      if (tag.kind === 'close') return index;
      if (parameterName(tag) !== undefined) return undefined;
    }
    return undefined;
  }

  /** The first position from `position` on that is neither white space nor in a comment. */
  private skipLayout(position: number): number {
    const content = this.body.slice(position, this.end);
    let rest = content.trimStart();
    while (rest.startsWith('<!--') && rest.includes('-->')) {
      rest = rest.slice(rest.indexOf('-->') + '-->'.length).trimStart();
    }
    return position + content.length - rest.length;
  }
}

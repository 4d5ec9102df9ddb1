import { isDeepStrictEqual } from 'node:util';
import { jsonText } from '../core/json-schema';
import { isSequelizeRow, type SequelizeRow } from './orms';

/**
 * What the `toJSON` of included Sequelize rows would have done, since Sequelize copies them without
 * asking it. This is for a copy that the parent has edited or moved: any other is replaced by its
 * row, in `withIncludedRows`.
 */
export class SkippedToJson {
  readonly #jsons = new Map<SequelizeRow, Record<string, unknown>>();

  /** `source` made the copy, so its own `toJSON` has run. */
  constructor(private readonly source: object) {}

  /** Whether `original` is a row whose `toJSON` leaves this column out. */
  drops(original: object, key: string): boolean {
    return (
      this.#isSkipped(original, key) &&
      original.dataValues[key] !== undefined &&
      this.#jsonOf(original)[key] === undefined
    );
  }

  /** Turns the copy of a column into what its row's `toJSON` makes of it, such as a masked text. */
  editOf(originals: object[], key: string): (copied: unknown) => unknown {
    const columns = originals
      .filter((original) => this.#isSkipped(original, key))
      .map((row) => ({ stored: row.get(key, { plain: true }), shown: this.#jsonOf(row)[key] }));
    const isEdited = columns.some(({ stored, shown }) => !isDeepStrictEqual(stored, shown));
    if (!isEdited) return (same) => same;

    const shownFor = new Map(columns.map(({ shown }) => [jsonText(shown), shown]));
    for (const { stored, shown } of columns) shownFor.set(jsonText(stored), shown);
    return (copied) => {
      if (shownFor.has(jsonText(copied))) return shownFor.get(jsonText(copied));
      if (typeof copied !== 'object' || copied === null) return copied;
      throw new TypeError(
        `The tool returned a Sequelize row whose toJSON edits "${key}" of an included row, as ` +
          "that row's own toJSON does. Make both edits in one of the two.",
      );
    };
  }

  #isSkipped(original: object, key: string): original is SequelizeRow {
    return original !== this.source && isSequelizeRow(original) && key in original.dataValues;
  }

  #jsonOf(row: SequelizeRow): Record<string, unknown> {
    let json = this.#jsons.get(row);
    if (!json) this.#jsons.set(row, (json = Object(row.toJSON()) as Record<string, unknown>));
    return json;
  }
}

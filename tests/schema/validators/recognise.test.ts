import * as v from 'class-validator';
import { dtoTool } from '../../support/tools';

afterEach(() => v.useContainer(undefined));

it("a stricter copy of a built-in, with the built-in's name and message, decides on each value", async () => {
  const validator = {
    validate: (text) => text.trim() !== '',
    defaultMessage: () => '$property should not be empty',
  };
  class Note {
    @v.ValidateBy({ name: 'isNotEmpty', validator }) text: string;
  }
  const tool = dtoTool(Note);
  expect(await tool.accepts({ text: 'a' })).toEqual({ text: 'a' });
  expect(await tool.refuses({ text: ' ' })).toMatch(/^text: /);
});

it.each(['min', 'isIn', 'isDate', 'equals', 'matches'])(
  'a validator that only shares the name "%s" is not described like the built-in',
  async (name) => {
    const validator = {
      validate: (to, { object, constraints }) => to > object[constraints[0]],
      defaultMessage: () => 'must come after $constraint1',
    };
    class Range {
      @v.IsString() from: string;
      @v.ValidateBy({ name, constraints: ['from'], validator }) to: string;
    }
    const tool = dtoTool(Range);
    expect(tool.schema.properties.to).toEqual({
      type: 'string',
      description: expect.stringContaining(`passes the ${name} check`),
    });
    expect(await tool.accepts({ from: 'a', to: 'b' })).toEqual({ from: 'a', to: 'b' });
    expect(await tool.refuses({ from: 'b', to: 'a' })).toMatch('must come after from');
  },
);

it("a class named like class-validator's wrapper still comes from the container", async () => {
  @v.ValidatorConstraint()
  class CustomConstraint {
    constructor(private readonly taken) {}
    validate(name) {
      return !this.taken.includes(name);
    }
  }
  v.useContainer({ get: (type) => new type(['ada']) });
  class User {
    @v.Validate(CustomConstraint) name: string;
  }
  expect(await dtoTool(User).accepts({ name: 'bo' })).toEqual({ name: 'bo' });
  expect(await dtoTool(User).refuses({ name: 'ada' })).toMatch(/^name: /);
});

it("leaves no samples in class-validator's storage", () => {
  class Seat {
    @v.Min(1) row: number;
  }
  const { validationMetadatas, constraintMetadatas } = v.getMetadataStorage();
  const before = [validationMetadatas.size, constraintMetadatas.size];
  expect(dtoTool(Seat).schema.properties.row.minimum).toBe(1);
  expect([validationMetadatas.size, constraintMetadatas.size]).toEqual(before);
});

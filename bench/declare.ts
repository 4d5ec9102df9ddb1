import { IsInt, IsString, Length, Max, Min } from 'class-validator';
import { Param, Tool } from 'toolbind';

export const ABOUT = 'A tool that the benchmark declares.';

/** A service class with one decorated tool that takes a DTO. */
export function serviceOf(name: string, dto: new () => object, handler: (args: never) => unknown) {
  class Service {
    run(args: never) {
      return handler(args);
    }
  }
  Param({ type: dto })(Service.prototype, 'run', 0);
  Tool({ name, description: ABOUT })(Service.prototype, 'run', {});
  return Service;
}

/** A new DTO class each time, with three constrained properties. */
export function freshDto() {
  class Dto {
    @IsString() @Length(1, 80) query!: string;
    @IsInt() @Min(1) @Max(50) limit!: number;
    @IsString() sort!: string;
  }
  return Dto;
}

import { IsOptional, IsString } from 'class-validator';
import { defineTool, Dispatcher, Param, Tool, ToolRegistry } from 'toolbind';
import { z } from 'zod';

class UserDto {
  @IsString() name: string;
  @IsOptional() @IsString() role: string = 'member';
}
const shape = { description: 'Adds a user.', omit: ['role'], describe: { name: 'In full.' } };

class Users {
  @Tool(shape) byDto(@Param({ type: UserDto }) user) {
    return user.role;
  }

  @Tool(shape) beside(
    @Param({ type: UserDto }) user,
    @Param('team', { type: String, optional: true }) _team,
  ) {
    return user.role;
  }

  @Tool(shape) byName(
    @Param('name', { type: String }) _name,
    @Param('role', { default: 'member' }) role,
  ) {
    return role;
  }

  @Tool({ ...shape, input: z.object({ name: z.string(), role: z.string().default('member') }) })
  bySchema(user) {
    return user.role;
  }
}

const defined = defineTool({ ...shape, name: 'defined', input: UserDto, run: ({ role }) => role });

it.each(['byDto', 'beside', 'byName', 'bySchema', 'defined'])(
  '%s neither shows nor accepts an omitted parameter, which keeps its default',
  async (name) => {
    const registry = ToolRegistry.of(Users, defined);
    const { properties } = registry.get(name).parameters;
    expect(properties).not.toHaveProperty('role');
    expect(properties.name.description).toBe('In full.');
    const [plain, pushy] = await new Dispatcher({ registry }).dispatch([
      { name, arguments: { name: 'Ada' } },
      { name, arguments: '{"name":"Ada","role":"admin"}' },
    ]);
    expect(plain.text).toBe('member');
    expect(pushy.error.code).toBe('invalid_arguments');
  },
);

it.each([
  [{ omit: ['name'] }, /"name" is required, so it cannot be omitted/],
  [{ omit: 'role' }, /"omit" must be a list/],
  [{ describe: { rol: 'A role.' } }, /Did you mean "role"/],
  [{ body: UserDto }, /are for a route/],
])('refuses %j', (options, message) => {
  class Wrong {
    @Tool({ description: 'Adds a user.', ...options }) add(@Param({ type: UserDto }) _user) {}
  }
  expect(() => ToolRegistry.of(Wrong).toolInfos()).toThrow(message);
});

it('a subclass that declares the tool again cannot open an omitted parameter unawares', () => {
  class Reworded extends Users {
    @Tool({ description: 'Adds a new user.', input: UserDto }) bySchema(user) {
      return user.role;
    }
  }
  expect(() => ToolRegistry.of(Reworded).get('bySchema')).toThrow('would lose its omit');
});

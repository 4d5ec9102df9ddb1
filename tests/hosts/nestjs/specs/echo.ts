import type { Provider, Type } from '@nestjs/common';
import { Param, Tool } from 'toolbind';
import type { ToolbindOptions } from 'toolbind/nestjs';
import { call, start } from './application';

/** An application whose one tool takes the DTO and gives it back. */
export async function echo(type: Type, options: ToolbindOptions = {}, providers: Provider[] = []) {
  class Service {
    @Tool('Gives back its input.')
    echo(@Param({ type }) input: object) {
      return input;
    }
  }
  const { dispatcher } = await start({ providers: [Service, ...providers] }, options);
  const schema = JSON.parse(JSON.stringify(dispatcher.registry.get('echo')!.parameters));
  return { schema, send: (args) => call(dispatcher, 'echo', args) };
}

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { UseGuards } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { Tool } from 'toolbind';
import { withSearch } from 'toolbind/search';
import { call, start } from './application';

const guard = (key: string) => ({
  canActivate: (context) => context.switchToHttp().getRequest()[key] === true,
});

class Vault {
  @Tool('Opens the vault.')
  @UseGuards(guard('isAdmin'))
  open() {
    return 'opened';
  }
}

it('searches behind the global guards, and calls behind those of the real tool', async () => {
  const providers = [Vault, { provide: APP_GUARD, useValue: guard('isUser') }];
  const view = withSearch((await start({ providers })).dispatcher);
  const search = (request) => call(view.forRequest(request), 'search_tools', { query: 'vault' });
  const open = (request) =>
    call(view.forRequest(request), 'call_tool', { name: 'open', arguments: {} });
  assert.match(await search({ isUser: true }), /"name":"open"/);
  assert.match(await search({}), /^denied/);
  assert.match(await open({ isUser: true }), /^denied/);
  assert.equal(await open({ isUser: true, isAdmin: true }), 'opened');
});

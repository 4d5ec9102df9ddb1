import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { after, describe, it } from 'node:test';
import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import {
  Controller,
  type DynamicModule,
  Get,
  Headers,
  Injectable,
  Post,
  UseGuards,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { decode, verify } from 'jsonwebtoken';
import { Tool } from 'toolbind';
import { ToolbindModule } from 'toolbind/nestjs';
import { CurrentUser, Roles, RolesGuard, tokenOf } from '../../../../samples/nest-routes/auth';
import { toolbindWithMcp } from '../../../../samples/nest-routes/mcp';
import { moduleOf } from './application';
import { authorizationServer, browserOf } from './authorization-server';
import { PLATFORMS } from './platforms';

const ACCOUNTS = { ann: { id: 1, role: 'admin' }, bob: { id: 2, role: 'member' } };

/** Takes only the application's own tokens, which carry an `id`. */
@Injectable()
class SignedIn {
  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    const claims = decode(request.headers.authorization?.slice(7) ?? '', { json: true });
    request.user = Object.values(ACCOUNTS).find(({ id }) => id === claims?.id);
    return request.user !== undefined;
  }
}

const seen: Record<string, string>[] = [];

@Controller()
@UseGuards(SignedIn, RolesGuard)
class Users {
  @Get('me')
  @Tool({ description: 'Shows the user.' })
  showMe(@CurrentUser() user: object, @Headers() headers: Record<string, string>) {
    seen.push(headers);
    return user;
  }

  @Post('leave')
  @Tool({ description: "Closes the user's account.", approval: true })
  leave(@CurrentUser() user: { id: number }) {
    return `Closed ${user.id}.`;
  }

  @Post('purge')
  @Roles('admin')
  @Tool({ description: 'Purges everything.' })
  purge() {
    return 'Purged.';
  }
}

const closers: (() => unknown)[] = [];
after(async () => {
  for (const close of closers.reverse()) await close();
});

/** Listens first, since the module's options hold the server's own URL. */
async function start(Adapter, toolbindAt: (origin: string) => DynamicModule) {
  const front = createServer();
  await once(front.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(front.address() as AddressInfo).port}`;
  const root = moduleOf('AppModule', { imports: [toolbindAt(origin)], controllers: [Users] });
  // The application's own authentication, which would refuse the metadata and a client's token.
  root.prototype['configure'] = (consumer) =>
    consumer
      .apply((request, response, next) =>
        request.headers.authorization ? next() : response.writeHead(418).end(),
      )
      .forRoutes('/');
  const app = await NestFactory.create(root, new Adapter(), { logger: false, abortOnError: false });
  await app.setGlobalPrefix('api').init();
  await app.getHttpAdapter().getInstance().ready?.();
  front.on('request', (...exchange) => app.getHttpServer().emit('request', ...exchange));
  closers.push(
    () => app.close(),
    () => front.close().closeAllConnections(),
  );
  return new URL(`${origin}/api/mcp`);
}

async function connect(url: URL, options: object, mode?) {
  const client = new Client(
    { name: 'test', version: '1' },
    { versionNegotiation: { mode: mode ?? 'legacy' }, capabilities: { elicitation: {} } },
  );
  const transport = new StreamableHTTPClientTransport(url, options);
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }));
  closers.push(() => client.close());
  await client.connect(transport);
  return { client, transport };
}

/** Knows only the server's URL. */
async function signIn(url: URL, user: string, mode?) {
  const authProvider = browserOf(user);
  await assert.rejects(connect(url, { authProvider }, mode), UnauthorizedError);
  await new StreamableHTTPClientTransport(url, { authProvider }).finishAuth(authProvider.kept.code);
  const requestInit = { headers: { cookie: 'session=of-the-client' } };
  return { ...(await connect(url, { authProvider, requestInit }, mode)), kept: authProvider.kept };
}

const namesOf = async ({ client }) =>
  (await client.listTools()).tools.map(({ name }) => name).sort();

for (const [platform, Adapter] of Object.entries(PLATFORMS)) {
  describe(`the option mcp on ${platform}, under a global prefix`, () => {
    for (const mode of ['legacy', { pin: '2026-07-28' }]) {
      it(`a client signs in, and calls a guarded route as its user (${JSON.stringify(mode)})`, async () => {
        const login = await authorizationServer();
        const findAccount = async (subject: string) => ACCOUNTS[subject];
        const url = await start(Adapter, (origin) =>
          toolbindWithMcp({ ...login, findAccount, resource: `${origin}/api/mcp` }),
        );
        const [ann, bob] = [await signIn(url, 'ann', mode), await signIn(url, 'bob', mode)];
        assert.deepEqual(
          [await namesOf(ann), await namesOf(bob)],
          [
            ['leave', 'purge', 'showMe'],
            ['leave', 'showMe'],
          ],
        );
        const { structuredContent } = await bob.client.callTool({ name: 'showMe' });
        assert.deepEqual(structuredContent, ACCOUNTS.bob);
        await assert.rejects(bob.client.callTool({ name: 'purge' }), /purge/);

        const { cookie, ...headers } = seen.at(-1)!;
        assert.equal(cookie, undefined);
        assert.ok(!JSON.stringify(headers).includes(bob.kept.tokens.access_token));
      });
    }

    it('a client that lacks the scope of a tool signs in again, and then calls it', async () => {
      const { issuer, publicKey } = await authorizationServer();
      const url = await start(Adapter, (origin) =>
        ToolbindModule.forRoot({
          mcp: {
            oauth: {
              resource: `${origin}/api/mcp`,
              authorizationServers: [issuer],
              verify: (token) => verify(token, publicKey),
              scopes: ['read'],
              toolScopes: ({ name }) => (name === 'purge' ? ['purge'] : []),
            },
            authenticate: () => ({ headers: { authorization: `Bearer ${tokenOf(1)}` } }),
          },
        }),
      );
      const { client, transport, kept } = await signIn(url, 'ann');
      assert.equal(kept.tokens.scope, 'read');
      await assert.rejects(client.callTool({ name: 'purge' }), UnauthorizedError);
      await transport.finishAuth(kept.code);
      assert.equal(kept.tokens.scope, 'read purge');
      assert.deepEqual((await client.callTool({ name: 'purge' })).content, [
        { type: 'text', text: 'Purged.' },
      ]);
    });

    it('without oauth, the application says who a request is from', async () => {
      const authenticate = ({ headers }) =>
        headers['x-api-key'] === 'of-bob'
          ? { conversationId: 'bob', headers: { authorization: `Bearer ${tokenOf(2)}` } }
          : undefined;
      const url = await start(Adapter, () =>
        ToolbindModule.forRoot({ mcp: { authenticate, clientApproves: true } }),
      );
      assert.equal((await fetch(url, { method: 'POST' })).status, 401);
      const { client } = await connect(url, {
        requestInit: { headers: { 'x-api-key': 'of-bob' } },
      });
      assert.deepEqual((await client.callTool({ name: 'showMe' })).structuredContent, ACCOUNTS.bob);
      const { content } = await client.callTool({ name: 'leave' });
      assert.deepEqual(content, [{ type: 'text', text: 'Closed 2.' }]);
    });
  });
}

import { generateKeyPairSync } from 'node:crypto';
import { createServer, request as httpRequest } from 'node:http';
import express from 'express';
import { sign, verify } from 'jsonwebtoken';
import { createHttpHandler } from 'toolbind/mcp';
import { withSearch } from 'toolbind/search';
import { createOAuthServer } from '../../../samples/mcp/oauth';
import { connect, dispatcherOf, listen, REVISIONS, serve, text } from './connect';

const resource = 'https://tools.example.com/v1/mcp';
const METADATA = '/.well-known/oauth-protected-resource/v1/mcp';
const POINTER = `resource_metadata="https://tools.example.com${METADATA}"`;
const ISSUER = 'https://login.example.com';

/** A token of these tests is its claims, spelled out. */
const oauth = {
  resource,
  authorizationServers: [ISSUER],
  verify: (token) => JSON.parse(Buffer.from(token, 'base64url').toString()),
  scopes: ['mcp'],
  toolScopes: ({ name }) => (name === 'pay' ? ['pay'] : undefined),
};
function bearer(claims = {}) {
  const all = { sub: 'ann', aud: resource, exp: Date.now() / 1000 + 60, scope: 'mcp', ...claims };
  return { authorization: `Bearer ${Buffer.from(JSON.stringify(all)).toString('base64url')}` };
}

async function post(url, headers, method = 'tools/list', params = {}) {
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      ...headers,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  await response.text();
  return [response.status, response.headers.get('www-authenticate')];
}

const who = (_args, { conversationId }) => conversationId;

it('publishes its metadata to any page, also from an Express router', async () => {
  const handler = createHttpHandler(dispatcherOf({}), { oauth });
  const url = await listen(createServer(express().use(handler.metadataPath, handler)));
  const response = await fetch(new URL(METADATA, url), { headers: { origin: ISSUER } });
  expect(response.headers.get('access-control-allow-origin')).toBe('*');
  expect(await response.json()).toEqual({
    resource,
    authorization_servers: [ISSUER],
    scopes_supported: ['mcp'],
    bearer_methods_supported: ['header'],
  });
  expect((await fetch(new URL(METADATA, url), { method: 'POST' })).status).toBe(405);
});

it.each([
  ['no token', {}, 401],
  ['another scheme', { authorization: 'Basic YTpi' }, 401],
  ['another audience', bearer({ aud: 'https://other.example.com/v1/mcp' }), 401],
  ['an audience that only starts alike', bearer({ aud: 'https://tools.example.com' }), 401],
  ['no audience', bearer({ aud: undefined }), 401],
  ['an expired token', bearer({ exp: 1 }), 401],
  ['no expiry', bearer({ exp: undefined }), 401],
  ['no subject', bearer({ sub: undefined }), 401],
  ['a token that introspection calls inactive', bearer({ active: false }), 401],
  ['a missing scope', bearer({ scope: 'mcp:other' }), 403],
])('challenges %s', async (_case, headers, status) => {
  const authenticate = jest.fn();
  const url = await serve(dispatcherOf({}, { onError() {} }), { oauth, authenticate });
  const error = status === 401 ? 'invalid_token' : 'insufficient_scope';
  const [got, challenge] = await post(url, headers);
  expect([got, challenge]).toEqual([status, expect.stringContaining(`Bearer error="${error}"`)]);
  expect(challenge).toContain(`scope="mcp", ${POINTER}`);
  expect(authenticate).not.toHaveBeenCalled();
});

it.each([
  { aud: ['other', `${resource}/`] },
  { scope: undefined, scp: ['a', 'mcp'] },
  { scope: undefined, scp: 'a mcp' },
])('takes a token with %j', async (claims) => {
  const url = await serve(dispatcherOf({}), { oauth });
  expect(await post(url, bearer(claims))).toEqual([200, null]);
});

it('refuses a token that verify throws over, and tells only onError why', async () => {
  const onError = jest.fn();
  const verify = () => Promise.reject(new Error('The keys cannot be fetched.'));
  const url = await serve(dispatcherOf({}, { onError }), { oauth: { ...oauth, verify } });
  expect(await post(url, bearer())).toEqual([401, expect.not.stringContaining('keys')]);
  expect(onError.mock.calls[0][0].message).toMatch(/keys/);
});

it('does not report an expired token as an error', async () => {
  const onError = jest.fn();
  const url = await serve(dispatcherOf({}, { onError }), {
    oauth: { ...oauth, verify: (token) => verify(token, 'dummy') },
  });
  const authorization = `Bearer ${sign({ sub: 'ann', aud: resource, exp: 1 }, 'dummy')}`;
  expect(await post(url, { authorization })).toEqual([401, expect.stringContaining('expired')]);
  expect(onError).not.toHaveBeenCalled();
});

it('tells onError that verify gave the claims inside another object', async () => {
  const onError = jest.fn();
  const url = await serve(dispatcherOf({}, { onError }), {
    oauth: { ...oauth, verify: (token) => ({ payload: oauth.verify(token) }) },
  });
  expect((await post(url, bearer()))[0]).toBe(401);
  expect(onError.mock.calls[0][0].message).toMatch(/no "sub".*payload/);
});

it('gives authenticate the claims and not the token, and challenges whom it refuses', async () => {
  const authenticate = jest.fn(({ headers }, _response, { sub }) =>
    sub === 'ann' ? { state: headers.authorization ?? 'no token' } : undefined,
  );
  const url = await serve(dispatcherOf({ state: (_, { state }) => state }), {
    oauth,
    authenticate,
  });
  const client = await connect(url, REVISIONS[0], bearer());
  expect((await client.callTool({ name: 'state' })).content).toEqual(text('no token'));
  expect(await post(url, bearer({ sub: 'bob' }))).toEqual([401, expect.stringContaining(POINTER)]);
});

it.each([
  [[ISSUER], 'ann'],
  [[ISSUER, 'https://other.example.com'], `${ISSUER} ann`],
])('with the issuers %j, the caller is %p', async (authorizationServers, caller) => {
  const url = await serve(dispatcherOf({ who }), { oauth: { ...oauth, authorizationServers } });
  const client = await connect(url, REVISIONS[1], bearer({ iss: ISSUER }));
  expect((await client.callTool({ name: 'who' })).content).toEqual(text(caller));
});

it("takes the resource's host name in the Host header", async () => {
  const url = await serve(dispatcherOf({}), { oauth });
  const statusAs = (host) =>
    new Promise((resolve) =>
      httpRequest(url, { headers: { host } }, (got) => resolve(got.resume().statusCode)).end(),
    );
  expect([await statusAs('tools.example.com'), await statusAs('other.example.com')]).toEqual([
    401, 403,
  ]);
});

describe.each(REVISIONS)("a tool's own scope, for clients of %s", (revision) => {
  it('is asked for with 403, also through call_tool, and lets the call run', async () => {
    const pay = jest.fn(() => 'Paid.');
    const url = await serve(withSearch(dispatcherOf({ pay })), { oauth });
    const client = await connect(url, revision, bearer());
    for (const call of [
      { name: 'pay' },
      { name: 'call_tool', arguments: { name: 'pay', arguments: {} } },
    ]) {
      await expect(client.callTool(call)).rejects.toMatchObject({ requiredScope: 'mcp pay' });
    }
    expect(pay).not.toHaveBeenCalled();
    const payer = await connect(url, revision, bearer({ scope: 'mcp pay' }));
    expect((await payer.callTool({ name: 'pay' })).content).toEqual(text('Paid.'));
  });
});

it("a call made inside another, as by a script, needs its tool's scope too", async () => {
  const pay = jest.fn();
  const checkOut = async (_args, context) => (await context.step('1', { name: 'pay' })).text;
  const url = await serve(dispatcherOf({ pay, checkOut }), { oauth });
  const client = await connect(url, REVISIONS[1], bearer());
  const { content } = await client.callTool({ name: 'checkOut' });
  expect(content[0].text).toMatch(/grants these scopes: mcp pay/);
  expect(pay).not.toHaveBeenCalled();
});

it.each([
  [{ resource: '/mcp' }, /resource must be the URL/],
  [{ authorizationServers: [] }, /at least one issuer/],
  [{ authorizationServers: ['http://login.example.com'] }, /HTTPS/],
  [{ scopes: ['two words'] }, /scope/],
  [{ verify: undefined }, /verify must be/],
])('refuses the options %j', (wrong, message) => {
  expect(() => createHttpHandler(dispatcherOf({}), { oauth: { ...oauth, ...wrong } })).toThrow(
    message,
  );
});

it('the sample takes a signed token, and asks for another scope before a write', async () => {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const dispatcher = dispatcherOf({ readMe: (_args, { state }) => state.user, pay() {} });
  const pem = publicKey.export({ type: 'spki', format: 'pem' });
  const url = await listen(createOAuthServer(dispatcher, resource, ISSUER, pem));
  const claims = { iss: ISSUER, aud: resource, sub: 'ann', scope: 'orders:read' };
  const token = sign(claims, privateKey, { algorithm: 'ES256', expiresIn: 60 });
  const client = await connect(url, REVISIONS[1], { authorization: `Bearer ${token}` });
  expect((await client.callTool({ name: 'readMe' })).content).toEqual(text('ann'));
  await expect(client.callTool({ name: 'pay' })).rejects.toThrow(/orders:write/);
});

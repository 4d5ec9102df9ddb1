// A loopback OAuth server at which whoever `user` names has signed in and agrees to everything.
import { createHash, generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { sign } from 'jsonwebtoken';

export async function authorizationServer() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const codes = new Map<string, URLSearchParams>();
  const tokenFor = (claims: object) =>
    sign({ iss: issuer, exp: Date.now() / 1000 + 600, ...claims }, privateKey, {
      algorithm: 'ES256',
    });

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, issuer);
    const body = await text(request);
    const json = (value: object, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    if (pathname === '/.well-known/oauth-authorization-server') {
      return json({
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        registration_endpoint: `${issuer}/register`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
        token_endpoint_auth_methods_supported: ['none'],
      });
    }
    if (pathname === '/register')
      return json({ ...JSON.parse(body), client_id: randomUUID() }, 201);
    if (pathname === '/authorize') {
      const code = randomUUID();
      codes.set(code, searchParams);
      const location = `${searchParams.get('redirect_uri')}?code=${code}`;
      return response.writeHead(302, { location }).end();
    }
    const form = new URLSearchParams(body);
    const asked = codes.get(form.get('code')!);
    const proof = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url');
    if (asked?.get('code_challenge') !== proof) return json({ error: 'invalid_grant' }, 400);
    const scope = asked.get('scope') ?? undefined;
    const access_token = tokenFor({ sub: asked.get('user'), aud: form.get('resource'), scope });
    return json({ access_token, token_type: 'Bearer', expires_in: 600, scope });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const issuer: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    issuer,
    tokenFor,
    publicKey: publicKey.export({ type: 'spki', format: 'pem' }) as string,
  };
}

/** What the official client keeps of a sign-in. `code` is the last one that its browser came back with. */
export function browserOf(user: string) {
  const kept = Object.create(null);
  const redirectUrl = 'http://127.0.0.1/callback';
  return {
    kept,
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (state) => void (kept.discovery = state),
    async redirectToAuthorization(url: URL) {
      const { headers } = await fetch(`${url.href}&user=${user}`, { redirect: 'manual' });
      kept.code = new URL(headers.get('location')!).searchParams.get('code');
    },
  };
}

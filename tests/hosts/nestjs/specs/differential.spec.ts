import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import fc from 'fast-check';
import { NestDispatcher } from 'toolbind/nestjs';
import { AppModule } from '../../../../samples/nest-routes/app.module';
import { SupervisedModule } from '../../../../samples/nest-routes/approvals';
import { tokenOf } from '../../../../samples/nest-routes/auth';
import { Database } from '../../../../samples/nest-routes/database';
import { call, namesOf } from './application';
import { PLATFORMS, serve } from './platforms';

const bearer = (id) => ({ authorization: `Bearer ${tokenOf(id)}` });
const id = fc.integer({ min: 1, max: 6 });
const text = fc.oneof(
  fc.string({ unit: 'grapheme', maxLength: 50 }),
  fc.constant('4242 4242 4242 4242'),
);
const status = fc.constantFrom('open', 'done', undefined, undefined, 'lost');
const name = fc.constantFrom(
  'user2',
  'user3',
  ' padded ',
  'x',
  'a/b?c#d',
  '../notes',
  '%6De',
  'Zoë',
);

/** For each tool, its arguments and the request that a client would write for them. */
const TOOLS = {
  showMe: [{}, () => ['GET', 'users/me']],
  showUser: [{ name }, (a) => ['GET', `users/${encodeURIComponent(a.name)}`]],
  renameUser: [{ id, name }, ({ id, ...body }) => ['PATCH', `users/${id}`, body]],
  deleteUser: [{ id: fc.constantFrom(5, 6) }, (a) => ['DELETE', `users/${a.id}`]],
  listNotes: [
    { status, limit: fc.constantFrom(undefined, 1, -1, -1) },
    (a) => ['GET', `notes?${new URLSearchParams(JSON.parse(JSON.stringify(a)))}`],
  ],
  showNote: [{ id }, (a) => ['GET', `notes/${a.id}`]],
  addNote: [{ text, status }, (body) => ['POST', 'notes', body]],
  changeNote: [{ id, text, status }, ({ id, ...body }) => ['PATCH', `notes/${id}`, body]],
  deleteNote: [{ id }, (a) => ['DELETE', `notes/${a.id}`]],
  countNotes: [{}, () => ['GET', 'reports/notes']],
};

const callers = [...[1, 1, 1, 2, 3, 4, 5].map(bearer), {}, { authorization: 'Bearer forged' }];
const generated = fc.sample(
  fc.record({
    user: fc.constantFrom(...callers),
    key: fc.constantFrom('reports', 'reports', 'wrong'),
    call: fc.oneof(
      ...Object.entries(TOOLS).map(([name, [args]]) =>
        fc.record({ name: fc.constant(name), arguments: fc.record(args as Record<string, never>) }),
      ),
    ),
  }),
  { seed: 15, numRuns: 160, unbiased: true },
);

// A conflict, a bug and a name that only the pipe refuses are too rare to be left to chance.
const rare = [
  { name: 'renameUser', arguments: { id: 2, name: 'user3' } },
  { name: 'listNotes', arguments: { limit: -1 } },
  { name: 'renameUser', arguments: { id: 2, name: ' x ' } },
];
const steps = [...rare.map((call) => ({ user: bearer(1), key: '', call })), ...generated];

const codeOf = (status) =>
  status >= 500 ? 'internal_error' : [401, 403].includes(status) ? 'denied' : 'tool_error';

for (const [platform, Adapter] of Object.entries(PLATFORMS)) {
  describe(platform, { skip: !process.env.DATABASE_URL }, () => {
    async function start(users = 5) {
      const app = await serve(Adapter, AppModule, (app) => app.setGlobalPrefix('api'));
      const database = app.get(Database);
      await database.seed(users);
      const data = () =>
        database.query(
          'SELECT u::text, n::text FROM users u LEFT JOIN notes n ON owner = u.id ORDER BY 1, 2',
        );
      const as = (headers) => app.get(NestDispatcher).forRequest({ headers });
      return { url: `${await app.getUrl()}/api`, database, data, as };
    }

    it('a call and a request agree on the verdict, the body and the data', async () => {
      const overHttp = await start();
      const expected: { status: number; body; data: unknown }[] = [];
      for (const { user, key, call } of steps) {
        const [method, path, body] = TOOLS[call.name][1](call.arguments);
        const headers = {
          ...user,
          'x-api-key': key,
          ...(body && { 'content-type': 'application/json' }),
        };
        const response = await fetch(`${overHttp.url}/${path}`, {
          method,
          headers,
          body: JSON.stringify(body),
        });
        const text = await response.text();
        expected.push({
          status: response.status,
          body: text ? JSON.parse(text) : undefined,
          data: await overHttp.data(),
        });
      }
      const statuses = [...new Set(expected.map(({ status }) => status))].sort();
      assert.deepEqual(statuses, [200, 201, 204, 400, 401, 403, 404, 409, 429, 500]);

      const asTools = await start();
      assert.deepEqual(namesOf(asTools.as({})), Object.keys(TOOLS).sort());
      for (const [index, { user, key, call }] of steps.entries()) {
        const { status, body, data } = expected[index];
        const view = asTools.as({ ...user, 'x-api-key': key });
        const [result] = await view.with({ approve: () => true, onError() {} }).dispatch([call]);
        const about = JSON.stringify({ call, status, body, result });
        if (result.status !== 'error') {
          assert.ok(status < 300, about);
          if (body === undefined) assert.match(result.text, /empty/, about);
          else assert.deepEqual(result.status === 'ok' && result.value, body, about);
        } else if (result.error.code === 'invalid_arguments') {
          // What breaks the published schema is refused before any guard is asked.
          assert.ok(status >= 400 && status < 500, about);
          assert.match(result.text, /^(status|text): /, about);
        } else {
          assert.ok(status >= 400, about);
          assert.equal(result.error.code, codeOf(status), about);
          if (status < 500) assert.equal(result.text, [body.message].flat().join('\n'), about);
        }
        assert.deepEqual(await asTools.data(), data, about);
      }
    });

    it('arguments cannot name another route, a header or the user', async () => {
      const view = (await start()).as(bearer(2));
      for (const name of ['me', '', '.', '..']) {
        assert.match(await call(view, 'showUser', { name }), /^invalid_arguments/);
      }
      for (const name of ['../notes', 'me/', 'me?', 'me#', 'a\r\nx-api-key: reports']) {
        assert.equal(await call(view, 'showUser', { name }), 'tool_error: There is no such user.');
      }
      for (const key of ['me', 'user', 'owner', 'headers', 'authorization', '_method']) {
        assert.match(await call(view, 'addNote', { text: 'a', [key]: 1 }), /unknown key/);
      }
    });

    it('100 users at once each see only their own notes', async () => {
      const { as } = await start(100);
      const visit = async (id) => {
        const view = as(bearer(id));
        await call(view, 'addNote', { text: `By ${id}` });
        const notes = JSON.parse(await call(view, 'listNotes'));
        assert.deepEqual(
          notes.map(({ text }) => text),
          [`Note of user${id}`, `By ${id}`],
        );
        assert.match(await call(view, 'showNote', { id: (id % 100) + 1 }), /^denied/);
      };
      await Promise.all(Array.from({ length: 100 }, (_, index) => visit(index + 1)));
    });

    it('the approval recipe runs a call once, as its requester, whose token has expired', async () => {
      const { database } = await start();
      const [first, second] = [
        await serve(Adapter, SupervisedModule),
        await serve(Adapter, SupervisedModule),
      ];
      const send = async (headers) => {
        const view = first.get(NestDispatcher).forRequest({ user: { id: 2 }, headers });
        const calls = [{ id: 'a', name: 'deleteNote', arguments: { id: 2 } }];
        return (await view.dispatch(calls, { idempotencyKey: `approval on ${platform}` }))[0];
      };
      assert.equal((await send(bearer(2))).status, 'pending');
      assert.match(
        (await send({ authorization: `Bearer ${tokenOf(2, -1)}` })).text,
        /Unauthorized/,
      );

      const url = `${await second.getUrl()}/approvals`;
      const { calls } = (await (await fetch(url, { headers: bearer(1) })).json()) as { calls };
      const approveAs = (id) =>
        fetch(`${url}/${encodeURIComponent(calls[0].ref)}`, {
          method: 'POST',
          headers: { ...bearer(id), 'content-type': 'application/json' },
          body: '{"yes":true}',
        });
      assert.equal((await approveAs(2)).status, 403);
      // Only a note's owner may delete it, so this also shows as whom the call ran.
      assert.deepEqual(await (await approveAs(1)).json(), [{ name: 'deleteNote', status: 'ok' }]);
      const restore = 'INSERT INTO notes (id, owner) VALUES (2, 2) RETURNING id';
      assert.equal((await database.query(restore)).length, 1);
      assert.deepEqual(await (await approveAs(1)).json(), [{ name: 'deleteNote', status: 'ok' }]);
      assert.equal((await database.query('SELECT FROM notes WHERE id = 2')).length, 1);
    });
  });
}

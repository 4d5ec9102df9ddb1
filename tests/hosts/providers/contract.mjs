// What holds for each framework's real provider packages, whole and streamed.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Dispatcher, ExecutionMode, ToolContent, ToolInfo, ToolRegistry } from 'toolbind';
import { badEndings, IMAGES, play, SAVE } from './scripted-api.mjs';

export const PNG = IMAGES['image/png'];

/** Has what some provider refuses. */
const AWKWARD = {
  type: 'object',
  properties: {
    price: { type: 'number', exclusiveMinimum: 0 },
    note: { type: ['string', 'null'], maxLength: 9, description: 'A note.' },
    size: { type: ['string', 'null'], enum: ['S', '', null] },
    level: { type: 'integer', enum: [1, 2] },
    kind: { oneOf: [{ type: 'string', const: 'a' }, { type: 'array' }] },
    tags: { type: 'object', additionalProperties: { type: 'string' } },
    tree: { $ref: '#/$defs/Tree' },
  },
  anyOf: [{ required: ['price'] }, { required: ['note'] }],
  $defs: { Tree: { type: 'object', properties: { child: { $ref: '#/$defs/Tree' } } } },
};

export function desk() {
  const [saved, errors] = [[], []];
  const registry = ToolRegistry.of();
  const text = { type: 'object', properties: { text: { type: 'string' } } };
  const image = { type: 'image', data: PNG, mimeType: 'image/png' };
  registry.register(new ToolInfo('save', 'Saves.', text), (args) => saved.push(args));
  registry.register(
    new ToolInfo('label', 'Draws.', undefined, { executionMode: ExecutionMode.Parallel }),
    () => new ToolContent('Label:', image),
  );
  registry.register(new ToolInfo('awkward', 'Has a schema.', AWKWARD), () => 'ok');
  const onError = (error) => errors.push(error.message);
  return { saved, errors, dispatcher: new Dispatcher({ registry, onError }) };
}

/** The last message of a request, which holds the results. */
export const resultsIn = ({ body }) => (body.messages ?? body.input ?? body.contents).at(-1);

export const LABEL = { calls: [{ id: 'call_1', name: 'label', input: {} }] };

/** `run(dispatcher)` takes an agent to its end. */
export function endingsContract({ api, streamed, run }) {
  it('runs the write of a reply that ended well, once', async () => {
    const { saved, dispatcher } = desk();
    const requests = play(api, { calls: [SAVE] });
    await run(dispatcher);
    assert.deepEqual(saved, [SAVE.input]);
    assert.deepEqual(
      requests.map((request) => request.streamed),
      [streamed, streamed],
    );
  });

  badEndingsContract({ api, streamed, run });
}

export function badEndingsContract({ api, streamed, run }) {
  for (const [ending, turn] of badEndings(api, streamed)) {
    it(`runs no write after ${ending}`, async () => {
      const { saved, dispatcher } = desk();
      const requests = play(api, turn);
      // Whether the host throws over such a reply is its own matter.
      await run(dispatcher).catch(() => undefined);
      assert.ok(requests.length > 0);
      assert.deepEqual(saved, []);
    });
  }
}

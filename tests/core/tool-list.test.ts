import { formats } from 'toolbind';
import { shop } from '../dispatch/journal/shop';

it("gives a user's format all tools of the view, as an ordinary list", async () => {
  const seen = [];
  const uses = [
    (infos) => infos.map(({ name }) => name),
    (infos) => [...infos].map(({ name }) => name),
    (infos) => Object.values(infos).map(({ name }) => name),
    (infos) => Array.isArray(infos) && JSON.parse(JSON.stringify(infos)).map(({ name }) => name),
  ];
  const format = { parse: (use, infos) => (seen.push(use(infos)), []), reply: () => [] };
  for (const use of uses)
    await shop()
      .dispatcher.filter(/mail|note/)
      .respond(format, use);
  expect(seen).toEqual(Array(4).fill(['mail', 'note']));
});

it('looks only at the tool that a reply calls', async () => {
  const asked = new Set();
  const view = shop().dispatcher.filter(({ name }) => asked.add(name));
  const xml =
    '<invoke><tool_name>note</tool_name><parameters><cents>5</cents></parameters></invoke>';
  expect(await view.respond(formats.xml, xml)).toContain('note done');
  expect([...asked]).toEqual(['note']);
});

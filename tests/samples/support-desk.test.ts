// The desk's API, on the built sample. Its page is tested in support-desk.slow.test.ts.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { root } from '../support/user-project';

describe('the built support desk', () => {
  let child, url;

  beforeAll(async () => {
    child = spawn(process.execPath, [join(root, 'build/samples/support-desk/main.js')], {
      env: { ...process.env, PORT: '0' },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [line] = await Promise.race([once(child.stdout, 'data'), once(child, 'exit')]);
    [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line);
  });
  afterAll(() => child.kill());

  it('serves its page on loopback', async () => {
    expect(await (await fetch(url)).text()).toContain('<h1>Support desk</h1>');
  });

  const api = (user, path, body) =>
    fetch(`${url}/api/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { 'x-demo-user': user },
      body: JSON.stringify(body),
    });
  const stateOf = async (user, id) => (await api(user, `state?conversation=${id}`)).json();

  async function pauseAt(text, id) {
    await api('Ann', `messages?conversation=${id}`, { id: randomUUID(), text });
    while ((await stateOf('Ann', id)).status === 'working') await sleep(50);
    const { events } = await stateOf('Ann', id);
    return events.find(({ result }) => result?.status === 'pending').ref;
  }

  it('lets only a supervisor approve and only the customer answer, and refunds as her', async () => {
    const [refund, question] = await Promise.all([
      pauseAt('Order A-1042 arrived broken.', 1),
      pauseAt('Order A-1057 is the wrong size.', 2),
    ]);
    const decide = async (user, ref, decision) =>
      (await api(user, 'decisions', { ref, decision })).status;
    const answer = { answer: { size: 'Small' } };
    for (const user of ['Ann', 'Tim']) expect(await decide(user, refund, true)).toBe(403);
    for (const user of ['Bob', 'Sam']) expect(await decide(user, question, answer)).toBe(403);
    expect(await stateOf('Bob', 1)).toMatchObject({ events: [], orders: [{ id: 'A-2001' }] });

    expect(await decide('Ann', question, { answer: { size: 'Huge' } })).toBe(422);
    expect(await decide('Ann', question, answer)).toBe(200);
    const both = await Promise.all([decide('Sam', refund, true), decide('Sam', refund, true)]);
    expect(both.sort()).toEqual([200, 409]);
    const { inbox, orders } = await stateOf('Tim');
    expect(orders[0].refunds).toEqual([{ cents: 12_900, card: '4242', requestedBy: 'Ann' }]);
    expect(inbox.map(({ outcome }) => outcome).sort()).toEqual([
      'Ann answered. A replacement in size Small is on its way.',
      'Sam approved it. Refunded $129.00 to the card ending in 4242.',
    ]);
  });

  it.each([
    [401, 'Visitor', '{"ref":"r","decision":true}', 'Choose who you are.'],
    [400, 'Sam', '{"ref":"r","decision":"yes"}', 'The desk cannot read that request.'],
    [400, 'Sam', '{"ref"', 'The desk cannot read that request.'],
    [404, 'Sam', '{"ref":"r","decision":true}', 'That request is no longer kept.'],
  ])('answers %i to %s, who sends the decision %s', async (status, user, body, message) => {
    const request = { method: 'POST', headers: { 'x-demo-user': user }, body };
    const response = await fetch(`${url}/api/decisions`, request);
    expect([response.status, await response.json()]).toEqual([status, { message }]);
  });
});

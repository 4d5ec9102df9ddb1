import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { scriptedClient } from '../../samples/support-desk/scripted-client';
import { createDesk } from '../../samples/support-desk/server';
import { Shop } from '../../samples/support-desk/shop';
import { describeIf } from '../support/corpus';
import { root } from '../support/user-project';

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);

const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

const BROKEN = 'The lamp of order A-1042 arrived broken.';

/** Stands in for a sample's `wait`. It takes no time, unless the test holds it. */
function gate() {
  let held;
  let passes = 0;
  return {
    wait: async () => (passes-- > 0 ? undefined : held?.promise),
    hold({ after = 0 } = {}) {
      passes = after;
      held = {};
      held.promise = new Promise((resolve) => (held.release = resolve));
    },
    release: () => held?.release(),
  };
}

const card = (page, name) => page.getByRole('article', { name }).last();
const button = (page, name) => page.getByRole('button', { name, exact: true });
const sees = (where, text) => where.getByText(text).last().waitFor();
const badges = (page) => page.locator('.badge').allTextContents();

async function say(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.getByLabel('Message').press('Enter');
}

describeIf(executablePath)('the support desk in Chromium', () => {
  let browser, context, server, url, page, lamp, coat, model, systems, requests, pageErrors;

  beforeAll(async () => (browser = await chromium.launch({ executablePath, args: OFFLINE })));
  afterAll(() => browser?.close());

  beforeEach(async () => {
    [model, systems] = [gate(), gate()];
    const shop = new Shop(systems.wait);
    [lamp, coat] = shop.orders;
    const client = scriptedClient(model.wait);
    const stream = client.messages.stream.bind(client.messages);
    requests = [];
    client.messages.stream = (request) => {
      requests.push(JSON.parse(JSON.stringify(request.messages)));
      return stream(request);
    };
    server = createDesk(shop, client, join(root, 'samples/support-desk/page'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    url = `http://127.0.0.1:${server.address().port}`;

    pageErrors = [];
    context = await browser.newContext();
    context.on('weberror', (error) => pageErrors.push(error.error().message));
    page = await open(url);
  });

  afterEach(async () => {
    model.release();
    systems.release();
    await context.close();
    server.closeAllConnections();
    await once(server.close(), 'close');
    expect(pageErrors).toEqual([]);
  });

  async function open(address) {
    const tab = await context.newPage();
    await tab.goto(address);
    return tab;
  }

  /** Resolves once the request has been answered, so that the pause has outlived it. */
  async function pauseAt(text, tab = page) {
    await Promise.all([tab.waitForResponse(/messages/), say(tab, text)]);
    await sees(tab, 'Paused until someone decides');
  }

  const refunds = () => lamp.refunds.map(({ cents }) => cents);
  const lastToldToModel = () => requests.at(-1).at(-1).content[0].content;
  const decisionArrives = () =>
    new Promise((resolve) => {
      server.on(
        'request',
        (request) => request.url.startsWith('/decisions') && request.on('end', resolve),
      );
    });

  it('shows calls as they are written and run, and refunds once approved', async () => {
    await sees(page, 'The model is scripted.');
    // That many events bring the model to the middle of its first call.
    model.hold({ after: 13 });
    systems.hold();
    await button(page, BROKEN).click();
    await card(page, 'findOrder').getByText('{"order"', { exact: true }).waitFor();
    expect(await badges(page)).toEqual(['Being written']);

    model.release();
    await sees(card(page, 'trackParcel'), 'Calling the carrier');
    expect(await badges(page)).toEqual(['Running', 'Running']);

    systems.release();
    await sees(page, 'Paused until someone decides');
    expect(await badges(page)).toEqual(['Done', 'Done', 'Needs approval', 'Waits its turn']);
    const preview = await card(page, 'refund').locator('dd').allTextContents();
    expect(preview).toEqual(['Desk lamp', '$129.00 of $129.00', 'Card ending in 4242']);
    expect(lamp).toMatchObject({ refunds: [], isOpen: true });

    await button(page, 'Approve').click();
    await sees(page, 'Done. Refunded $129.00 to the card ending in 4242.');
    await sees(page.getByRole('region', { name: 'A-1042' }), 'Closed');
    expect(await badges(page)).toEqual(['Done', 'Done', 'Done', 'Done']);
    expect(refunds()).toEqual([12_900]);
  });

  it('refunds once, and tells the model once, after a double click', async () => {
    await pauseAt(BROKEN);
    const asked = requests.length;
    // Neither click reaches the server before both are made, and the bank waits for both.
    const clicks = [];
    await page.route(/decisions/, (route) => clicks.push(route));
    await button(page, 'Approve').dblclick();
    await page.evaluate(() => fetch('/orders'));
    expect(clicks).toHaveLength(2);
    systems.hold();
    for (const click of clicks) await Promise.all([decisionArrives(), click.continue()]);
    systems.release();

    const responses = await Promise.all(clicks.map((click) => click.request().response()));
    expect(responses.map((response) => response.status())).toEqual([204, 204]);
    await sees(page, 'Ready for the next request');
    expect(refunds()).toEqual([12_900]);
    expect(requests).toHaveLength(asked + 1);
    expect(await badges(page)).toEqual(['Done', 'Done', 'Done', 'Done']);
  });

  it('survives a reload while the refund waits, and another while it runs', async () => {
    await pauseAt(BROKEN);
    const before = await page.getByRole('log').innerText();
    await page.reload();
    await sees(page, 'Paused until someone decides');
    expect(await page.getByRole('log').innerText()).toBe(before);

    systems.hold();
    await button(page, 'Approve').click();
    await sees(page, 'Waiting for the bank');
    await page.reload();
    await sees(page, 'Waiting for the bank');
    expect(await button(page, 'Approve').count()).toBe(0);
    systems.release();
    await sees(page, 'Done. Refunded $129.00');
    expect(refunds()).toEqual([12_900]);
  });

  it.each([
    ['0', /cents/],
    ['12.5', /cents: expected an integer/],
    ['20000', /Only \$129.00 of A-1042 can be refunded/],
  ])('keeps waiting after an edit to %s cents, and runs a valid one', async (cents, problem) => {
    await pauseAt(BROKEN);
    await page.getByLabel('cents').fill(cents);
    await button(page, 'Approve with changes').click();
    await sees(card(page, 'refund').getByRole('alert'), problem);
    expect(await page.getByLabel('cents').inputValue()).toBe(cents);
    expect(refunds()).toEqual([]);

    await page.getByLabel('cents').fill('4000');
    await button(page, 'Approve with changes').click();
    await sees(page, 'Done. Refunded $40.00');
    expect(refunds()).toEqual([4_000]);
    expect(lastToldToModel()).toMatch(/^The user changed the arguments.*4000/);
  });

  it('gives the model the reason for a denial, and leaves the case open', async () => {
    await pauseAt(BROKEN);
    await page.getByLabel('Or say why not').fill('Ask for a photo first.');
    await button(page, 'Deny').click();
    await sees(page, 'Ready for the next request');
    expect(await badges(page)).toEqual(['Done', 'Done', 'Denied', 'Not run']);
    expect(lastToldToModel()).toContain('Ask for a photo first.');
    expect(lamp).toMatchObject({ refunds: [], isOpen: true });
  });

  it('pays nothing on a yes to a preview that has changed, and shows the new one', async () => {
    await pauseAt(BROKEN);
    const order = page.getByRole('region', { name: 'A-1042' });
    await button(order, 'Change the card').click();
    await sees(order, '5599');
    await button(page, 'Approve').click();
    await sees(page, 'its preview changed');
    await sees(card(page, 'refund'), 'Card ending in 5599');
    expect(refunds()).toEqual([]);

    await button(page, 'Approve').click();
    await sees(page, 'Done. Refunded $129.00 to the card ending in 5599.');
    expect(refunds()).toEqual([12_900]);
  });

  it('pays once when two conversations approve a refund of one order together', async () => {
    const other = await open(url);
    await pauseAt(BROKEN);
    await pauseAt(BROKEN, other);
    systems.hold();
    await button(page, 'Approve').click();
    await sees(page, 'Waiting for the bank');
    await Promise.all([decisionArrives(), button(other, 'Approve').click()]);
    systems.release();
    await sees(other, 'That did not go through. Only $0.00 of A-1042 can be refunded.');
    expect(refunds()).toEqual([12_900]);
  });

  it("lets only a supervisor decide, and runs the call as the trainee's", async () => {
    await page.getByLabel('Role').selectOption('trainee');
    await pauseAt(BROKEN);
    await button(page, 'Approve').click();
    await sees(page, 'Only a supervisor may decide.');
    expect(refunds()).toEqual([]);

    await button(await open(page.url()), 'Approve').click();
    await sees(page, 'Done. Refunded');
    expect(lamp.refunds).toEqual([{ cents: 12_900, card: '4242', requestedBy: 'trainee' }]);
  });

  it('takes no new message while a call waits', async () => {
    await pauseAt(BROKEN);
    await say(page, 'Order A-1057 is the wrong size.');
    await sees(page, 'The last request is still open.');
    expect(await page.getByLabel('Message').inputValue()).toBe('Order A-1057 is the wrong size.');
    expect(await page.locator('.user').count()).toBe(1);
  });

  it('asks a question, which can be answered by keyboard alone', async () => {
    await page.keyboard.type('Order A-1057 is the wrong size.\n');
    await sees(page, 'Which size should we send?');
    // A stray Enter answers nothing. Then: to the list, choose Large, to the button, press it.
    for (const key of ['Enter', 'Tab', 'L', 'Tab', 'Enter']) await page.keyboard.press(key);
    await sees(page, 'Done. A replacement in size Large is on its way.');
    expect(coat).toMatchObject({ replacement: 'Large', isOpen: false });
    await page.locator('#message:focus').waitFor();
  });

  it('shows markup from the user and from the model as text', async () => {
    const markup = `"><b class=marked>bold</b> &amp; <img class=marked>`;
    await say(page, markup);
    await sees(page, 'Ready for the next request');
    expect(await page.locator('.user').textContent()).toBe(markup);
    expect(await page.locator('.model').textContent()).toContain(markup);

    await pauseAt(`A-1042 ${markup}`);
    expect(await card(page, 'refund').locator('code').textContent()).toContain(markup);
    expect(await page.getByLabel('reason').inputValue()).toBe(`A-1042 ${markup}`);
    expect(await page.locator('.marked').count()).toBe(0);

    await page.getByLabel('Or say why not').fill(markup);
    await button(page, 'Deny').click();
    await sees(page, 'Ready for the next request');
    expect(await card(page, 'refund').locator('p').textContent()).toContain(markup);
    expect(await page.locator('.marked').count()).toBe(0);
  });
});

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

  it.each([
    [401, 'visitor', '{"callId":"c1","decision":true}'],
    [400, 'supervisor', '{"callId":"c1","decision":"yes"}'],
    [400, 'supervisor', '{"callId"'],
    [409, 'supervisor', '{"callId":"c1","decision":true}'],
  ])('answers %i to a %s who sends the decision %s', async (status, role, body) => {
    const request = { method: 'POST', headers: { 'x-demo-role': role }, body };
    expect((await fetch(`${url}/decisions?conversation=1`, request)).status).toBe(status);
  });
});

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

const BROKEN = 'Order A-1042 arrived broken.';
const WRONG_SIZE = 'Order A-1057 is the wrong size.';
const READY = 'Say what you need';
const PAUSED = 'Paused until someone decides';

/** Stands in for a sample's `wait`. It takes no time, unless the test holds it. */
function gate() {
  let held;
  let passes = 0;
  return {
    wait: async () => (passes-- > 0 ? undefined : held?.promise),
    hold({ after = 0 } = {}) {
      passes = after;
      held = {};
      held.promise = new Promise((resolve, reject) => Object.assign(held, { resolve, reject }));
    },
    release: () => held?.resolve(),
    fail() {
      held.reject(new Error('The stream broke.'));
      held = undefined;
    },
  };
}

const card = (page, name) => page.getByRole('article', { name }).last();
const button = (page, name) => page.getByRole('button', { name, exact: true });
const sees = (where, text) => where.getByText(text).last().waitFor();
const badges = (page) => page.locator('.badge').allTextContents();
const order = (page, name) => page.getByRole('region', { name });
const history = (page) => page.getByRole('list', { name: 'History' });

async function say(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.getByLabel('Message').press('Enter');
}

async function approve(request, amount) {
  if (amount !== undefined) await request.getByLabel('Amount in dollars').fill(amount);
  await button(request, 'Approve').click();
}

describeIf(executablePath)('the support desk in Chromium', () => {
  let browser, context, server, url, ann, lamp, coat, boots, model, systems, requests, pageErrors;

  beforeAll(async () => (browser = await chromium.launch({ executablePath, args: OFFLINE })));
  afterAll(() => browser?.close());

  beforeEach(async () => {
    [model, systems] = [gate(), gate()];
    const shop = new Shop(systems.wait);
    [lamp, coat, boots] = shop.orders;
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
    ann = await open('Ann');
  });

  afterEach(async () => {
    jest.restoreAllMocks();
    model.release();
    systems.release();
    await context.close();
    server.closeAllConnections();
    await once(server.close(), 'close');
    expect(pageErrors).toEqual([]);
    // In every history that the model was sent, the next message answers each call.
    const ids = (message, key) => [message?.content].flat().flatMap((block) => block?.[key] ?? []);
    for (const messages of requests) {
      expect(messages.map((_, at) => ids(messages[at + 1], 'tool_use_id'))).toEqual(
        messages.map((message) => ids(message, 'id')),
      );
    }
  });

  async function open(user) {
    const tab = await context.newPage();
    await tab.goto(`${url}/?as=${user}`);
    await tab.getByRole('region').first().waitFor();
    return tab;
  }

  async function pauseAt(text, tab = ann) {
    await say(tab, text);
    await sees(tab, PAUSED);
  }

  /** Ann's refund waits, and a supervisor has it on the screen. */
  async function inboxOf(user = 'Sam') {
    await pauseAt(BROKEN);
    const inbox = await open(user);
    await sees(inbox, '1 waiting');
    return inbox;
  }

  /** Keeps a page from learning anything new, until the function that it gives is called. */
  async function freeze(page) {
    const polls = [];
    const isHeld = new Promise((held) => page.route(/state/, (poll) => held(polls.push(poll))));
    await isHeld;
    return () => page.unroute(/state/);
  }

  const refunds = () => lamp.refunds.map(({ cents }) => cents);
  const lastToldToModel = () => requests.at(-1).at(-1).content[0].content;

  it('shows calls as they are written and run, and refunds once after a double click', async () => {
    await sees(ann, 'The model is scripted.');
    // That many events bring the model to the middle of its first call.
    model.hold({ after: 13 });
    systems.hold();
    await button(ann, BROKEN).click();
    await card(ann, 'findOrder').getByText('{"order"', { exact: true }).waitFor();
    expect(await badges(ann)).toEqual(['Being written']);

    model.release();
    await sees(card(ann, 'trackParcel'), 'Calling the carrier');
    expect(await badges(ann)).toEqual(['Running', 'Running']);

    systems.release();
    await sees(ann, PAUSED);
    expect(await badges(ann)).toEqual(['Done', 'Done', 'Needs approval', 'Waits its turn']);
    const [sam] = await Promise.all([
      context.waitForEvent('page'),
      ann.getByText('Open the inbox').click(),
    ]);
    await sees(sam, 'A-1042, Ann: a refund of $129.00');
    const preview = await card(sam, 'Ann').locator('dd').allTextContents();
    expect(preview).toEqual(['Desk lamp', '$129.00', '4242', BROKEN]);
    expect(lamp).toMatchObject({ refunds: [], isOpen: true });

    const asked = requests.length;
    await button(sam, 'Approve').dblclick();
    await sees(ann, 'Done. Refunded $129.00 to the card ending in 4242.');
    await sees(order(ann, 'A-1042'), 'Closed');
    expect(await badges(ann)).toEqual(['Done', 'Done', 'Done', 'Done']);
    expect(refunds()).toEqual([12_900]);
    expect(requests).toHaveLength(asked + 1);
  });

  it('lists what waits in all conversations, runs it as its customer, and says who decided', async () => {
    await pauseAt('Order A-2001 arrived broken.', await open('Bob'));
    await pauseAt(BROKEN);
    const sam = await open('Sam');
    await sees(sam, '2 waiting');
    await approve(card(sam, 'Bob'));
    await sees(history(sam), 'Refunded');
    await sam.getByLabel('You are').selectOption('Sue');
    await sam.waitForURL(/Sue/);
    await sam.getByLabel('why not').fill('Please send a photo.');
    await button(sam, 'Deny').click();

    await sees(ann, 'so the case stays open. Please send a photo.');
    expect(await badges(ann)).toEqual(['Done', 'Done', 'Not run', 'Not run']);
    expect(lamp).toMatchObject({ refunds: [], isOpen: true });
    expect(boots.refunds).toEqual([{ cents: 15_000, card: '7310', requestedBy: 'Bob' }]);
    await sees(sam, 'Nothing waits');
    expect(await history(sam).locator('strong, p').allTextContents()).toEqual([
      'A-1042, Ann: a refund of $129.00',
      'Sue denied it: Please send a photo.',
      'A-2001, Bob: a refund of $150.00',
      'Sam approved it. Refunded $150.00 to the card ending in 7310.',
    ]);
  });

  it('keeps the user, the pause and a running refund through reloads', async () => {
    const staff = await inboxOf();
    await staff.getByLabel('You are').selectOption('Tim');
    await staff.waitForURL(/Tim/);
    await staff.reload();
    await approve(staff);
    await sees(staff, 'Only a supervisor decides.');
    expect(await staff.getByLabel('You are').inputValue()).toBe('Tim');

    const before = await ann.getByRole('log').innerText();
    await ann.reload();
    await sees(ann, PAUSED);
    expect(await ann.getByRole('log').innerText()).toBe(before);

    systems.hold();
    await staff.goto(`${url}/?as=Sam`);
    await approve(staff);
    await sees(ann, 'Waiting for the bank');
    await Promise.all([ann.reload(), staff.reload()]);
    await sees(ann, 'Waiting for the bank');
    await sees(history(staff), 'Sam approved it. It is under way.');
    systems.release();
    await sees(ann, 'Done. Refunded $129.00');
    expect(refunds()).toEqual([12_900]);
  });

  it('takes an amount in dollars, waits on after a wrong one, and shows what was paid', async () => {
    const sam = await inboxOf();
    for (const amount of ['0', '-5', '1,000', '12.345', 'fifty', '']) {
      await approve(sam, amount);
      await sees(sam, 'Write an amount above zero, in dollars');
    }
    await approve(sam, '200');
    await sees(sam, 'Only $129.00 of A-1042 can be refunded.');
    expect(refunds()).toEqual([]);

    await approve(sam, '50.00');
    await sees(card(sam, 'Ann'), 'Sam approved $50.00 of it. Refunded $50.00');
    await sees(ann, READY);
    expect(await card(ann, 'refund').innerText()).toContain('Refunded $50.00');
    expect(await card(ann, 'refund').innerText()).not.toContain('129');
    expect(refunds()).toEqual([5_000]);
    expect(lastToldToModel()).toMatch(/^The user changed the arguments.*5000/);
  });

  it('tells a supervisor whose no came second who was first', async () => {
    const [sam, sue] = [await inboxOf(), await open('Sue')];
    await sees(sue, '1 waiting');
    const thaw = await freeze(sue);
    await approve(sam);
    await sees(ann, READY);
    await button(sue, 'Deny').click();
    await sees(card(sue, 'Ann'), 'Your decision came too late');
    await thaw();
    await sees(card(sue, 'Ann'), 'Sam approved it. Refunded $129.00');
    expect(refunds()).toEqual([12_900]);
  });

  it('pays nothing on a yes after the card has changed, says so, and asks anew', async () => {
    const sam = await inboxOf();
    await button(order(ann, 'A-1042'), 'Change the card').click();
    await sees(sam, 'Card was 4242, and is now 5599. A yes pays nothing');
    await approve(sam);
    for (const page of [ann, history(sam)]) {
      await sees(page, 'Sam approved it, but the order had changed. Nothing was paid.');
    }
    expect(refunds()).toEqual([]);

    await approve(sam.getByRole('article').nth(1));
    await sees(ann, 'Done. Refunded $129.00 to the card ending in 5599.');
    expect(refunds()).toEqual([12_900]);
  });

  it('shows a refund from another conversation, and pays no edit that was made before it', async () => {
    const sam = await inboxOf();
    await pauseAt(BROKEN, await open('Ann'));
    const [mine, other] = [0, 1].map((at) => sam.getByRole('article').nth(at));
    // The second yes is sent while the first holds the order's lock.
    systems.hold();
    await approve(other, '$50.5');
    await sees(other, 'It is under way.');
    await approve(mine, '40');
    await sees(mine, 'It is under way.');
    systems.release();

    await sees(order(ann, 'A-1042'), '$50.50');
    await sees(mine, 'Sam approved $40.00 of it, but the order had changed. Nothing was paid.');
    await sees(mine, 'Refundable was $129.00, and is now $78.50.');
    await sees(ann, '$78.50 waits for a supervisor.');
    expect(refunds()).toEqual([5_050]);
  });

  it('withdraws a refund when the customer writes again, so that no later yes runs it', async () => {
    const sam = await inboxOf();
    const thaw = await freeze(sam);
    await say(ann, 'Never mind.');
    await sees(card(ann, 'refund'), 'Withdrawn before anyone decided.');
    await sees(ann, 'no line for “Never mind.”');
    await approve(sam);
    await sees(sam, 'Your decision came too late');
    await thaw();
    await sees(history(sam), 'Withdrawn before anyone decided.');
    expect(lamp).toMatchObject({ refunds: [], isOpen: true });
  });

  it('asks a question that the keyboard can answer, and ships once when asked again', async () => {
    await ann.keyboard.type(`${WRONG_SIZE}\n`);
    await sees(ann, 'Which size should we send?');
    // A stray Enter answers nothing. Then: to the list, choose Large, to the button, press it.
    for (const key of ['Enter', 'Tab', 'L', 'Tab', 'Enter']) await ann.keyboard.press(key);
    await sees(ann, 'Done. A replacement in size Large is on its way.');
    await ann.locator('#message:focus').waitFor();

    const first = requests.at(-1);
    await button(ann, 'Ask again').click();
    await ann.getByText('Done. A replacement').nth(1).waitFor();
    expect(requests.at(-1)).toHaveLength(first.length);
    expect(requests.at(-1)[3].content[1].id).not.toBe(first[3].content[1].id);
    expect((await badges(ann)).slice(-2)).toEqual(['Done earlier', 'Done earlier']);
    expect(coat.replacements).toEqual(['Large']);

    // A new message is a new wish.
    await pauseAt(WRONG_SIZE);
    await button(ann, 'Answer').click();
    await sees(order(ann, 'A-1057'), 'Large, Small');
  });

  it('ships nothing for a new message, if the answer that shipped was dropped', async () => {
    await pauseAt(WRONG_SIZE);
    await button(ann, 'Answer').click();
    await sees(ann, 'Done. A replacement');
    await sees(ann, READY);
    jest.spyOn(console, 'error').mockImplementation(() => {});
    model.hold({ after: 13 });
    await button(ann, 'Ask again').click();
    await sees(ann, 'Being written');
    model.fail();
    await sees(ann, 'The assistant could not answer.');

    await say(ann, WRONG_SIZE);
    await sees(ann, 'That did not go through');
    expect(coat.replacements).toEqual(['Small']);
  });

  it('works with seven tabs open', async () => {
    const sam = await inboxOf();
    for (let tabs = 2; tabs < 7; tabs++) await open('Ann');
    await approve(sam);
    await sees(ann, 'Done. Refunded $129.00');
  });

  it('says in plain words what went wrong, and goes on afterwards', async () => {
    await say(ann, '   ');
    await sees(ann, 'Write a message first.');
    await say(ann, 'Order A-2001 arrived broken.');
    await sees(card(ann, 'findOrder'), 'You have no order A-2001.');
    await sees(ann, READY);

    // The message arrives, but its answer does not, so it is sent once more.
    await ann.route(/state/, (route) => route.abort());
    await ann.route(/messages/, (route) => route.fetch().then(() => route.abort()));
    await sees(ann, 'The connection to the desk is lost.');
    await say(ann, 'Hello');
    await sees(ann, 'The desk did not answer. Try again.');
    await Promise.all([
      ann.waitForEvent('requestfailed', (sent) => sent.method() === 'POST'),
      button(ann, 'Send').click(),
    ]);
    await ann.unrouteAll();
    await sees(ann, 'no line for “Hello”');
    expect(await ann.locator('.user').count()).toBe(2);
    expect((await ann.locator('.problem').allTextContents()).join('')).toBe('');
    expect(await ann.getByLabel('Message').inputValue()).toBe('');

    jest.spyOn(console, 'error').mockImplementation(() => {});
    model.hold({ after: 13 });
    await say(ann, BROKEN);
    await sees(ann, 'Being written');
    model.fail();
    await sees(ann, 'The assistant could not answer.');
    await button(ann, 'Ask again').click();
    await sees(ann, PAUSED);
    expect(await badges(ann)).not.toContain('Being written');
  });

  it("shows markup as text, and fits a phone's width", async () => {
    const markup = `"><b class=marked>bold</b> &amp; <img class=marked> ${'long'.repeat(30)}`;
    await say(ann, markup);
    await sees(ann, 'I am a script');
    await sees(ann, READY);
    expect(await ann.locator('.user').textContent()).toBe(markup);
    expect(await ann.locator('.model').textContent()).toContain(markup);

    await pauseAt(`A-1042 ${markup}`);
    const sam = await open('Sam');
    await sees(card(sam, 'Ann'), markup);
    await sam.getByLabel('why not').fill(markup);
    await button(sam, 'Deny').click();
    await sees(history(sam), markup);
    await sees(card(ann, 'refund'), markup);
    for (const page of [ann, sam]) {
      expect(await page.locator('.marked').count()).toBe(0);
      await page.setViewportSize({ width: 360, height: 740 });
      const tooWide = (parts) => parts.filter((part) => part.scrollWidth > part.clientWidth).length;
      expect(await page.locator('html, main, #log, article').evaluateAll(tooWide)).toBe(0);
    }
  });
});

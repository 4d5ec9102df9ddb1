// The page keeps no state of its own. Its address says who looks at what, and it polls the rest.
/* global document, history, location */
import { Chat } from './chat.mjs';
import { actionButton, byId, dollars, element, facts, setChildren, setText } from './dom.mjs';
import { Inbox } from './inbox.mjs';

const query = new URLSearchParams(location.search);
const users = byId('user');
users.value = query.get('as');
if (!users.value) users.selectedIndex = 0;
const user = users.value;
const isCustomer = users.selectedOptions[0].parentElement.label === 'Customers';

query.set('as', user);
if (!query.has('conversation')) query.set('conversation', crypto.randomUUID());
history.replaceState(null, '', `?${query}`);
users.onchange = () => {
  query.set('as', users.value);
  users.value = user;
  location.search = query;
};
byId('another').search = `as=${user}`;

async function request(path, options) {
  let response, body;
  try {
    const headers = { 'content-type': 'application/json', 'x-demo-user': user };
    response = await fetch(`/api/${path}`, { ...options, headers });
    body = await response.json();
  } catch {
    throw Object.assign(new Error('The desk did not answer. Try again.'), { isOffline: true });
  }
  if (!response.ok) throw new Error(body.message);
  return body;
}

/** Ends the wait for the next poll. */
let wake = () => {};

const post = (path, body) =>
  request(`${path}?${query}`, { method: 'POST', body: JSON.stringify(body) }).finally(() => wake());

function drawOrder(order) {
  const section = byId(order.id) ?? addOrder(order);
  const list = facts({
    ...(!isCustomer && { Customer: order.customer }),
    Paid: dollars(order.paidCents),
    Card: order.card,
    Refunds: order.refunds.map(({ cents }) => dollars(cents)).join(', ') || 'None',
    ...(order.replacements.length > 0 && { Replacement: order.replacements.join(', ') }),
    Case: order.isOpen ? 'Open' : 'Closed',
  });
  setChildren(section.querySelector('div'), list);
}

function addOrder({ id, item }) {
  const title = element('h3', {}, `${id} · ${item}`);
  const section = element('section', { id, ariaLabel: id }, title, element('div', {}));
  const change = () => post('card', { order: id });
  if (isCustomer) section.append(actionButton('Change the card', byId('order-problem'), change));
  return byId('orders').appendChild(section);
}

for (const part of document.querySelectorAll(isCustomer ? '.for-customers' : '.for-staff')) {
  part.hidden = false;
}
const view = isCustomer ? new Chat(post) : new Inbox(post);
let run;
let after = 0;

async function poll() {
  const state = await request(`state?${query}&after=${after}`).catch(() => undefined);
  setText(byId('connection'), state ? '' : 'The connection to the desk is lost. Trying again.');
  if (!state) return;
  if (state.run !== (run ??= state.run)) return location.reload();
  for (const problem of document.querySelectorAll('.problem.offline')) problem.textContent = '';
  after += state.events?.length ?? 0;
  state.orders.forEach(drawOrder);
  view.draw(state);
  return state.status;
}

for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  const waitMs = (await poll()) === 'working' ? 80 : 400;
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, waitMs))]);
}

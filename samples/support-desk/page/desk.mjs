// The page keeps no state of its own. It draws the conversation's events, also after a reload.
/* global document, EventSource, history, location */
import { CallCard } from './call-card.mjs';
import { element, facts } from './dom.mjs';

const STATUS = {
  ready: 'Ready for the next request.',
  working: 'Working on it.',
  paused: 'Paused until someone decides. You can close this page and come back.',
};

const byId = (id) => document.getElementById(id);
const log = byId('log');
const cards = new Map();

if (!new URLSearchParams(location.search).has('conversation'))
  history.replaceState(null, '', `?conversation=${crypto.randomUUID()}`);

async function post(path, body) {
  const response = await fetch(path + location.search, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-demo-role': byId('role').value },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.json());
}

function showProblem(error) {
  byId('problem').textContent = error.message;
}

function say(text) {
  byId('problem').textContent = '';
  byId('message').value = '';
  post('/messages', { text }).catch((error) => {
    byId('message').value ||= text;
    showProblem(error);
  });
}

function draw(event) {
  switch (event.type) {
    case 'user':
      byId('examples').hidden = true;
      return log.append(element('p', { className: 'user' }, event.text));
    case 'model':
      if (!log.lastChild.matches('.model')) log.append(element('p', { className: 'model' }));
      return log.lastChild.append(event.delta);
    case 'status':
      byId('status').textContent = STATUS[event.status];
      byId('examples').hidden = event.status !== 'ready';
      if (event.status === 'ready' && document.activeElement === document.body)
        byId('message').focus();
      if (event.status !== 'working') drawOrders().catch(showProblem);
      return;
    default:
      if (event.type === 'start') byId('status').textContent = STATUS.working;
      if (event.result?.status === 'pending') byId('status').textContent = STATUS.paused;
      return cardOf(event).update(event);
  }
}

function cardOf({ id, name }) {
  if (!cards.has(id)) {
    cards.set(id, new CallCard(name, (decision) => post('/decisions', { callId: id, decision })));
    log.append(cards.get(id).element);
  }
  return cards.get(id);
}

const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

async function drawOrders() {
  for (const order of await (await fetch('/orders')).json()) {
    const section = byId(order.id) ?? addOrder(order);
    section.querySelector('dl').replaceWith(
      facts({
        Paid: dollars(order.paidCents),
        Card: order.card,
        Refunds: order.refunds.map(({ cents }) => dollars(cents)).join(', ') || 'None',
        ...(order.replacement && { Replacement: order.replacement }),
        Case: order.isOpen ? 'Open' : 'Closed',
      }),
    );
  }
}

function addOrder({ id, item }) {
  const onclick = () => post('/card', { order: id }).then(drawOrders).catch(showProblem);
  const section = element(
    'section',
    { id, ariaLabel: id },
    element('h3', {}, `${id} · ${item}`),
    facts({}),
    element('button', { onclick }, 'Change the card'),
  );
  return byId('orders').appendChild(section);
}

const events = new EventSource(`/events${location.search}`);
events.onmessage = ({ data }) => {
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
  draw(JSON.parse(data));
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
};
events.onerror = () => {
  showProblem(new Error('The connection to the server was lost.'));
  // A new connection starts again at the first event.
  events.onopen = () => location.reload();
};

byId('composer').onsubmit = (event) => {
  event.preventDefault();
  say(byId('message').value);
};
for (const example of byId('examples').children) example.onclick = () => say(example.textContent);
drawOrders().catch(showProblem);

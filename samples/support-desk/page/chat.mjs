// The customer's side: the conversation, drawn from its events.
/* global document */
import { actionButton, byId, dollars, element, labelled, problemLine, setText } from './dom.mjs';

const STATUS = {
  ready: 'Say what you need, or start with one of these.',
  working: 'Working on it.',
  paused: 'Paused until someone decides. A new message withdraws the request.',
  failed: 'The assistant could not answer. Ask again.',
};

const LABELS = {
  writing: 'Being written',
  queued: 'Queued',
  running: 'Running',
  approval: 'Needs approval',
  question: 'Needs an answer',
  behind: 'Waits its turn',
  ok: 'Done',
  earlier: 'Done earlier',
  skipped: 'Not run',
  failed: 'Failed',
};

export class Chat {
  #post;
  #cards = new Map();
  #log = byId('log');
  #input = byId('message');
  /** The last message that the server has, and the one that it has not confirmed. */
  #last;
  #unsent;
  #status;

  constructor(post) {
    this.#post = post;
    const problem = byId('problem');
    const send = actionButton('Send', problem, () => this.#send());
    const again = () => post('messages', { ...this.#last, again: true });
    send.className = 'primary';
    send.type = 'submit';
    this.#input.after(send);
    this.#input.oninput = () => (problem.textContent = '');
    this.#input.focus();
    byId('composer').onsubmit = (event) => event.preventDefault();
    byId('again').append(actionButton('Ask again', problem, again));
  }

  draw({ status, events, orders }) {
    const log = this.#log;
    const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
    for (const event of events) this.#drawEvent(event);
    if (status === 'failed') this.#endReply();
    if (byId('examples').children.length === 0) this.#addExamples(orders);

    setText(byId('status'), STATUS[status]);
    byId('examples').hidden = status !== 'ready';
    byId('again').hidden = !this.#last || status === 'working' || status === 'paused';
    const isNew = status !== this.#status;
    if (isNew && status === 'ready' && document.activeElement === document.body)
      this.#input.focus();
    this.#status = status;
    if (wasAtEnd && (isNew || events.length > 0)) log.scrollTop = log.scrollHeight;
  }

  /** The same text keeps its id until the server has it, so that a retry is no second message. */
  async #send() {
    const text = this.#input.value;
    if (this.#unsent?.text !== text) this.#unsent = { id: crypto.randomUUID(), text };
    const message = this.#unsent;
    await this.#post('messages', message);
    this.#confirm(message.id);
  }

  #confirm(id) {
    if (this.#unsent?.id !== id) return;
    if (this.#input.value === this.#unsent.text) this.#input.value = '';
    this.#unsent = undefined;
  }

  #addExamples(orders) {
    const texts = [
      `Order ${orders[0].id} arrived broken.`,
      `Order ${orders.at(-1).id} is the wrong size.`,
    ];
    for (const text of texts) {
      const send = () => {
        this.#input.value = text;
        return this.#send();
      };
      byId('examples').append(actionButton(text, byId('problem'), send));
    }
  }

  #endReply() {
    for (const card of this.#cards.values()) card.endReply();
  }

  #drawEvent(event) {
    const log = this.#log;
    if (event.type === 'user') {
      this.#last = { id: event.id, text: event.text };
      this.#confirm(event.id);
      this.#endReply();
      const text = event.again ? `Asked again: ${event.text}` : event.text;
      log.append(element('p', { className: 'user' }, text));
    } else if (event.type === 'model') {
      if (!log.lastChild.matches('.model')) log.append(element('p', { className: 'model' }));
      log.lastChild.append(event.delta);
    } else {
      if (!this.#cards.has(event.id)) {
        this.#cards.set(event.id, new CallCard(event.name, this.#post));
        log.append(this.#cards.get(event.id).element);
      }
      this.#cards.get(event.id).update(event);
    }
  }
}

/** Shows one call, from toolbind's events about it. */
class CallCard {
  #state;
  #badge = element('span', { className: 'badge' });
  #arguments = element('code');
  #body = element('div', { className: 'body' });
  /** Outside the body, so that "too late" stays when the result arrives. */
  #problem = problemLine();
  #post;

  constructor(name, post) {
    this.#post = post;
    const title = element('h3', {}, name);
    const head = element('div', { className: 'head' }, title, this.#arguments, this.#badge);
    this.element = element('article', { className: 'call', ariaLabel: name }, head, this.#body);
    this.element.append(this.#problem);
    this.#show('writing');
  }

  update(event) {
    switch (event.type) {
      case 'arguments':
        return this.#arguments.append(event.delta);
      case 'call':
        // Every resume reads the call again, which must not clear its form or its result.
        if (this.#state !== 'writing') return;
        // Only the order: an amount here would be wrong after a supervisor's edit.
        this.#arguments.textContent = orderOf(event.arguments);
        return this.#show('queued');
      case 'start':
        return this.#show('running');
      case 'progress': {
        const bar = element('progress', { max: event.total, value: event.progress });
        const label = element('label', { className: 'progress' }, bar, event.message);
        return this.#show('running', label);
      }
      case 'result':
        return event.result.status === 'pending' ? this.#showPause(event) : this.#showEnd(event);
      case 'outcome':
        return this.#show(this.#state, element('p', {}, event.text));
    }
  }

  /** A call that a broken reply left half written gets no result. */
  endReply() {
    if (this.#state === 'writing') this.#show('skipped');
  }

  #show(state, ...content) {
    this.#state = this.element.dataset.state = state;
    this.#badge.textContent = LABELS[state];
    this.#body.replaceChildren(...content);
  }

  /** A result's `text` is written for the model, so people get its value, or the shop's own words. */
  #showEnd({ result: { status, value, error }, ran, replayed }) {
    if (status === 'ok') {
      return this.#show(replayed ? 'earlier' : 'ok', element('p', {}, describe(value)));
    }
    if (ran === false) return this.#show('skipped');
    const text = error.code === 'tool_error' ? error.message : 'Something went wrong.';
    this.#show('failed', element('p', {}, text));
  }

  #showPause({ result: { ref, approval, question } }) {
    if (approval) {
      const text = `${dollars(approval.arguments.cents)} waits for a supervisor. `;
      const link = element('a', { href: '/?as=Sam', target: '_blank' }, 'Open the inbox as Sam');
      return this.#show('approval', element('p', {}, text, link));
    }
    if (!question) return this.#show('behind');
    if (this.#state === 'question') return;
    const form = this.#questionForm(ref, question);
    this.#show('question', form);
    // The form takes the focus, and not its button: a stray Enter must answer nothing.
    form.focus();
  }

  /** The shop's questions are objects of choices. */
  #questionForm(ref, { message, schema }) {
    const selects = Object.entries(schema.properties).map(([name, { enum: choices }]) =>
      element('select', { name }, ...choices.map((choice) => element('option', {}, choice))),
    );
    const button = (label, decide) =>
      actionButton(label, this.#problem, () =>
        this.#post('decisions', { ref, decision: decide() }),
      );
    const answer = button('Answer', () => ({
      answer: Object.fromEntries(selects.map(({ name, value }) => [name, value])),
    }));
    answer.className = 'primary';
    const cancel = button('Cancel', () => false);
    const fields = selects.map((select) => labelled(select.name, select));
    return element(
      'div',
      { className: 'pause', role: 'group', ariaLabel: message, tabIndex: -1 },
      element('p', {}, message),
      element('div', { className: 'row' }, ...fields, answer, cancel),
    );
  }
}

/** A streamed call's arguments are text, which may have been cut off. */
const orderOf = (sent) => sent?.order ?? /"order":"([^"]*)"/.exec(sent)?.[1] ?? '';

const describe = (value) =>
  typeof value === 'string'
    ? value
    : `${value.item}: ${dollars(value.paidCents)} paid, ${dollars(value.refundableCents)} refundable.`;

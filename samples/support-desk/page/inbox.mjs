// The supervisor's side: what waits in all conversations, and who decided what.
import { actionButton, byId, element, facts, labelled } from './dom.mjs';
import { problemLine, setChildren, setText } from './dom.mjs';

export class Inbox {
  #post;
  #cards = new Map();

  constructor(post) {
    this.#post = post;
    // A card stays until it is cleared, so that the next one never slides under a click.
    byId('clear').onclick = () => {
      for (const card of this.#cards.values()) if (card.hasEnded) card.element.hidden = true;
      byId('clear').hidden = true;
    };
  }

  draw({ inbox }) {
    const waiting = inbox.filter(({ status }) => status === 'pending');
    for (const call of waiting.filter(({ ref }) => !this.#cards.has(ref))) {
      this.#cards.set(call.ref, new InboxCard(call, this.#post));
      byId('waiting').append(this.#cards.get(call.ref).element);
    }
    for (const call of inbox) this.#cards.get(call.ref)?.update(call);
    setText(byId('count'), waiting.length === 0 ? 'Nothing waits' : `${waiting.length} waiting`);
    byId('clear').hidden = ![...this.#cards.values()].some(
      (card) => card.hasEnded && !card.element.hidden,
    );

    const ended = inbox.filter(({ outcome }) => outcome).sort((a, b) => b.at.localeCompare(a.at));
    setChildren(byId('history'), ...ended.map(historyLine));
  }
}

function historyLine({ title, outcome, at }) {
  const time = element('time', { dateTime: at }, new Date(at).toLocaleString());
  return element('li', {}, element('strong', {}, title), time, element('p', {}, outcome));
}

/** One paused call: a refund to decide, or a question that is the customer's to answer. */
class InboxCard {
  hasEnded = false;
  #form = element('fieldset', { className: 'pause' });
  #changes = element('p', { className: 'changes' });
  #outcome = element('p', { className: 'outcome', role: 'status' });
  #problem = problemLine();

  constructor({ ref, title, approval }, post) {
    const decide = (decision) => post('decisions', { ref, decision });
    this.#form.append(
      ...(approval
        ? this.#approvalForm(approval, decide)
        : [element('p', {}, 'Waits for the customer to answer.')]),
    );
    const parts = [this.#form, this.#changes, this.#outcome, this.#problem];
    const heading = element('h3', {}, title);
    this.element = element('article', { className: 'call', ariaLabel: title }, heading, ...parts);
  }

  update({ status, changes, outcome = '' }) {
    this.#form.disabled = status !== 'pending';
    this.element.dataset.state = status === 'pending' ? 'approval' : '';
    setText(this.#outcome, outcome);
    // What changes after the end has nothing to do with this call.
    if (this.hasEnded) return;
    this.hasEnded = status === 'done' || status === 'not_run';
    const warning = this.hasEnded ? [] : ['A yes pays nothing, and the assistant looks again.'];
    setText(this.#changes, changes.length > 0 ? [...changes, ...warning].join(' ') : '');
  }

  #approvalForm({ arguments: asked, preview }, decide) {
    const amount = element('input', {
      value: (asked.cents / 100).toFixed(2),
      inputMode: 'decimal',
    });
    amount.oninput = () => (this.#problem.textContent = '');
    const approve = actionButton('Approve', this.#problem, () => {
      const cents = centsOf(amount.value);
      return decide(cents === asked.cents || { arguments: { ...asked, cents } });
    });
    approve.className = 'primary';
    const reason = element('input', { maxLength: 500 });
    const deny = actionButton('Deny', this.#problem, () =>
      decide(reason.value.trim() ? { deny: reason.value } : false),
    );
    return [
      facts({ ...preview, Reason: asked.reason }),
      element('div', { className: 'row' }, labelled('Amount in dollars', amount), approve),
      element('div', { className: 'row' }, labelled('Or tell the customer why not', reason), deny),
    ];
  }
}

/** Reads `50`, `50.5` or `$50.00`. A comma could mark thousands or cents, so it is refused. */
function centsOf(text) {
  const [, whole, fraction = ''] = /^\$?\s*(\d{0,9})(?:\.(\d{0,2}))?$/.exec(text.trim()) ?? [];
  const cents = Number(whole) * 100 + Number(fraction.padEnd(2, '0'));
  if (cents > 0) return cents;
  throw new Error('Write an amount above zero, in dollars, such as 50.00.');
}

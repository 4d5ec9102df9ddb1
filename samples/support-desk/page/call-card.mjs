import { element, facts } from './dom.mjs';

const LABELS = {
  writing: 'Being written',
  queued: 'Queued',
  running: 'Running',
  approval: 'Needs approval',
  question: 'Needs an answer',
  behind: 'Waits its turn',
  ok: 'Done',
  denied: 'Denied',
  skipped: 'Not run',
  failed: 'Failed',
};

/** Shows one call, from toolbind's events about it. */
export class CallCard {
  #state;
  #badge = element('span', { className: 'badge' });
  #arguments = element('code');
  #body = element('div', { className: 'body' });
  #decide;

  /** `decide(decision)` sends a decision, and rejects with the reason if it is not taken. */
  constructor(name, decide) {
    this.#decide = decide;
    const head = element(
      'div',
      { className: 'head' },
      element('h3', {}, name),
      this.#arguments,
      this.#badge,
    );
    this.element = element('article', { className: 'call', ariaLabel: name }, head, this.#body);
    this.#show('writing');
  }

  update(event) {
    switch (event.type) {
      case 'arguments':
        return this.#arguments.append(event.delta);
      case 'call': {
        // Every resume reads the call again, which must not clear its form or its result.
        if (this.#state !== 'writing') return;
        const sent = event.arguments;
        this.#arguments.textContent = typeof sent === 'string' ? sent : JSON.stringify(sent);
        return this.#show('queued');
      }
      case 'start':
        return this.#show('running');
      case 'progress': {
        const bar = element('progress', { max: event.total, value: event.progress });
        return this.#show(
          'running',
          element('label', { className: 'progress' }, bar, event.message),
        );
      }
      case 'result':
        return this.#showResult(event);
    }
  }

  #show(state, ...content) {
    this.#state = this.element.dataset.state = state;
    this.#badge.textContent = LABELS[state];
    this.#body.replaceChildren(...content);
  }

  #showResult({ result, ran }) {
    if (result.status !== 'pending') {
      return this.#show(endOf(result, ran), element('p', {}, result.text));
    }
    const state = result.approval ? 'approval' : result.question ? 'question' : 'behind';
    // The same pause again, such as after an invalid edit. What the user has typed stays.
    if (state === this.#state) return;
    if (state === 'behind') return this.#show(state);

    const form = result.approval
      ? this.#approvalForm(result.approval)
      : this.#questionForm(result.question);
    this.#show(state, form);
    // The form takes the focus, and not its button: a stray Enter must approve nothing.
    form.focus();
  }

  #approvalForm({ description, arguments: shown, preview }) {
    const inputs = Object.entries(shown).map(([name, value]) =>
      element('input', { name, defaultValue: value, readOnly: name === 'order' }),
    );
    const isEdited = () => inputs.some((input) => input.value !== input.defaultValue);
    // An edit is sent as it was typed. toolbind converts and validates it, as it does for the model.
    const approve = this.#button('Approve', () =>
      isEdited() ? { arguments: valuesOf(inputs) } : true,
    );
    const reason = element('input', { placeholder: 'The model reads this' });
    const deny = this.#button('Deny', () => ({ deny: reason.value }));
    approve.className = 'primary';

    const previewList = facts(preview ?? {});
    const oninput = () => {
      approve.textContent = isEdited() ? 'Approve with changes' : 'Approve';
      // The preview is of the model's arguments, and does not follow an edit.
      previewList.classList.toggle('outdated', isEdited());
    };
    return pauseForm(
      description,
      previewList,
      element(
        'div',
        { className: 'row', oninput },
        ...inputs.map((input) => labelled(input.name, input)),
        approve,
      ),
      element('div', { className: 'row' }, labelled('Or say why not', reason), deny),
    );
  }

  /** The shop's questions are objects of choices. */
  #questionForm({ message, schema }) {
    const selects = Object.entries(schema.properties).map(([name, { enum: choices }]) =>
      element('select', { name }, ...choices.map((choice) => element('option', {}, choice))),
    );
    const answer = this.#button('Answer', () => ({ answer: valuesOf(selects) }));
    answer.className = 'primary';
    const skip = this.#button('Cancel', () => false);
    const fields = selects.map((select) => labelled(select.name, select));
    return pauseForm(message, element('div', { className: 'row' }, ...fields, answer, skip));
  }

  /** It is not disabled while its request is under way, so that you can try a double click. */
  #button(label, decision) {
    const onclick = async () => {
      const problem = this.#body.querySelector('.problem');
      problem.textContent = '';
      await this.#decide(decision()).catch((error) => (problem.textContent = error.message));
    };
    return element('button', { onclick }, label);
  }
}

function endOf({ status, error }, ran) {
  if (status === 'ok') return 'ok';
  if (error.code === 'denied') return 'denied';
  return ran === false ? 'skipped' : 'failed';
}

function pauseForm(title, ...content) {
  return element(
    'div',
    { className: 'pause', role: 'group', ariaLabel: title, tabIndex: -1 },
    element('p', {}, title),
    ...content,
    element('p', { className: 'problem', role: 'alert' }),
  );
}

const labelled = (label, control) => element('label', {}, element('span', {}, label), control);

const valuesOf = (controls) => Object.fromEntries(controls.map(({ name, value }) => [name, value]));

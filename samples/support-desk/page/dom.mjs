/* global document */
export const byId = (id) => document.getElementById(id);

/** Makes an element. A string child becomes a text node, so nothing is ever read as markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** An object's entries as a description list. */
export function facts(object) {
  const rows = Object.entries(object).flatMap(([name, value]) => [
    element('dt', {}, name),
    element('dd', {}, String(value)),
  ]);
  return element('dl', {}, ...rows);
}

export const labelled = (label, control) =>
  element('label', {}, element('span', {}, label), control);

/** Leaves equal text alone, so that a poll ends no selection and a screen reader stays quiet. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** As `setText`, for an element's children. */
export function setChildren(parent, ...children) {
  const isSame = (child, index) => child.isEqualNode(parent.children[index]);
  if (children.length === parent.children.length && children.every(isSame)) return;
  parent.replaceChildren(...children);
}

/** A button that says in `problem` why its action failed. It takes no second click meanwhile. */
export function actionButton(label, problem, action) {
  const button = element('button', { type: 'button' }, label);
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = 'true';
    problem.textContent = '';
    try {
      await action();
    } catch (error) {
      problem.textContent = error.message;
      // That one is true only until the server answers again.
      problem.classList.toggle('offline', error.isOffline === true);
    }
    button.ariaBusy = null;
  };
  return button;
}

export const problemLine = () => element('p', { className: 'problem', role: 'alert' });

export const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

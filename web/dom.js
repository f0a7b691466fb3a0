// Building blocks. Strings only ever become text nodes, so no name can turn into markup.
export const find = selector => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') {
      element[`on${name}`] = value;
    } else if (value !== false) {
      element.setAttribute(name, value);
    }
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

export const h = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);
export const button = (label, click) => h('button', {type: 'button', click}, label);
export const tag = (label, tone = '') => h('span', {class: `tag ${tone}`}, label);
export const hint = (...text) => h('p', {class: 'hint'}, ...text);
export const row = (...children) => h('div', {class: 'row'}, ...children);

// `data-key` tells the items of a list apart, so that a focused button never comes to act on another item.
const identity = node => node instanceof Element ? `${node.nodeName} ${node.getAttribute('class')} ${node.dataset.key}` : '';

function update(shown, wanted) {
  if (shown instanceof Text) {
    if (shown.data !== wanted.data) {
      shown.data = wanted.data;
    }
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    if (!wanted.hasAttribute(name)) {
      shown.removeAttribute(name);
    } else if (shown.getAttribute(name) !== wanted.getAttribute(name)) {
      shown.setAttribute(name, wanted.getAttribute(name));
    }
  }
  shown.onclick = wanted.onclick;
  updateChildren(shown, [...wanted.childNodes]);
}

function updateChildren(parent, children) {
  const left = [...parent.childNodes];
  for (const wanted of children) {
    const at = left.findIndex(shown => identity(shown) === identity(wanted));
    if (at < 0) {
      parent.insertBefore(wanted, left[0] || null);
    } else {
      left.splice(0, at).forEach(gone => gone.remove());
      update(left.shift(), wanted);
    }
  }
  left.forEach(gone => gone.remove());
}

// Makes `parent` show `children`. What is there already stays in place, so that an update takes neither the focus,
// a selection nor a half-made click.
export const render = (parent, ...children) => updateChildren(parent, [...h('div', {}, ...children).childNodes]);

export function say(line, message, tone = '') {
  line.textContent = message;
  line.className = `status ${tone}`;
}

// Runs `work`, and shows on `line` its progress, its last message or its failure.
export async function attempt(line, work) {
  say(line, '');
  try {
    await work(event => {
      if (event.event === 'progress') {
        say(line, `${event.task}: ${size(event.done)} of ${size(event.total)}`);
      } else if (event.message) {
        say(line, event.message, 'good');
      }
    });
  } catch (error) {
    say(line, error.message, 'bad');
  }
}

export function onSubmit(form, work) {
  form.addEventListener('submit', async event => {
    event.preventDefault();
    const submit = form.querySelector('button:not([type])');
    submit.disabled = true;
    await attempt(form.querySelector('.status'), report => work(Object.fromEntries(new FormData(form)), report));
    submit.disabled = false;
  });
}

// Resolves to the fields' values, or to null if the user cancels.
export function ask(title, text, action, fields = []) {
  const dialog = find('#ask');
  dialog.querySelector('h2').textContent = title;
  dialog.querySelector('p').textContent = text;
  dialog.querySelector('.primary').textContent = action;
  dialog.querySelector('div').replaceChildren(...fields.map(([label, input]) => h('label', {}, label, h('input', input))));
  dialog.returnValue = 'no';
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener('close', () => resolve(
    dialog.returnValue === 'yes' ? Object.fromEntries(new FormData(dialog.querySelector('form'))) : null), {once: true}));
}

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

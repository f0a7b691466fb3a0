// Building elements, and updating the page to match them. Strings only ever become text nodes, so no name can turn into
// markup.
const HANDLERS = ['onclick', 'oninput', 'onchange', 'onsubmit'];

// A child that is left out still holds its place, so that those after it are not mistaken for it.
const placed = children => children.flat(Infinity).map(child => child || '');

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) {
      element[name] = value;
    } else if (value || value === 0) {
      element.setAttribute(name, value);
    }
  }
  element.append(...placed(children));
  return element;
}

export const h = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);

export const button = (label, onclick, style = '', more = {}) =>
  h('button', {type: 'button', class: style, onclick, ...more}, label);
export const tag = (label, tone = '') => h('span', {class: `tag ${tone}`}, label);
export const hint = (...text) => h('p', {class: 'hint'}, ...text);
export const row = (...children) => h('div', {class: 'row'}, ...children);
export const panel = (id, title, ...children) => h('section', {id, class: 'panel'}, h('h2', {}, title), ...children);

// `data-key` tells the items of a list apart, so that a focused button never comes to act on another item.
const keyOf = node => node.dataset && node.dataset.key;
const isSame = (a, b) => a.nodeName === b.nodeName && keyOf(a) === keyOf(b);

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
  updateChildren(shown, [...wanted.childNodes]);
  const live = shown.matches('input, select') ? ['value', 'checked'] : [];
  const wantedValue = name => name === 'value' ? wanted.getAttribute('value') || '' : wanted[name];
  [...HANDLERS, ...live].filter(name => shown[name] !== wantedValue(name)).forEach(name => shown[name] = wantedValue(name));
}

function updateChildren(parent, children) {
  const left = [...parent.childNodes];
  for (const wanted of children) {
    const at = left.findIndex(shown => keyOf(wanted) ? isSame(shown, wanted) : !keyOf(shown));
    left.splice(0, Math.max(at, 0)).forEach(gone => gone.remove());
    if (at < 0) {
      parent.insertBefore(wanted, left[0] || null);
    } else if (isSame(left[0], wanted)) {
      update(left.shift(), wanted);
    } else {
      left.shift().replaceWith(wanted);
    }
  }
  left.forEach(gone => gone.remove());
}

// Makes `parent` show `children`. What is there already stays in place, so that an update takes neither the focus,
// a selection nor a half-made click.
export const render = (parent, ...children) => updateChildren(parent, [...h('div', {}, ...children).childNodes]);

// The one dialog. Which is open is part of the tab's state, so it outlasts a reload.
import {button, h, render} from './dom.js';
import {discard, Form} from './forms.js';
import {changed, model} from './model.js';

const element = document.querySelector('dialog');
const kinds = new Map();

// `build(form, args)` gives {title, body, action, waiting, danger, submit}, or nothing once its subject has gone.
// `name(args)` is that of the form, and so of its task. Returns the function that opens it.
export function defineDialog(kind, {name = () => kind, fields = () => ({}), build}) {
  kinds.set(kind, {fields, build});
  return (args = {}) => {
    model.tab.dialog = {kind, args, form: name(args)};
    (model.tab.forms[name(args)] || {}).closed = false;
    changed();
  };
}

// A task goes on, and its card then shows it. What was typed stays only while a room is being entered.
function close() {
  const {form} = model.tab.dialog || {}, draft = model.tab.forms[form] || {};
  draft.closed = true;
  if (!draft.room) {
    discard(form);
  }
  model.tab.dialog = null;
  changed();
}

function content({kind, args, form: name}) {
  const {fields, build} = kinds.get(kind), form = new Form(name, fields(args)), made = build(form, args);
  return made && form.element({id: kind, 'data-key': name}, made.submit,
    h('h2', {id: 'dialog-title'}, made.title), h('div', {class: 'stack'}, made.body), form.failure(), form.progress(),
    h('footer', {class: 'row end'}, button(form.isWaiting ? 'Close' : 'Cancel', close, '', {autofocus: made.danger}),
      form.submitButton(made.action, made.waiting, made.danger ? 'danger' : 'primary')));
}

export function drawDialog() {
  const shown = model.state && model.tab.dialog && kinds.has(model.tab.dialog.kind) && content(model.tab.dialog);
  if (model.state && !shown) {
    model.tab.dialog = null;
  }
  render(element, shown);
  if (shown && !element.open) {
    element.showModal();
  } else if (!shown && element.open) {
    element.close();
  }
}

element.addEventListener('cancel', close);

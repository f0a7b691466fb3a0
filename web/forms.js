// Forms that keep what was typed, and show a failure beside the field that it is about.
import {call} from './api.js';
import {button, h} from './dom.js';
import {changed, isOpen, model, refresh, toggle} from './model.js';
import {dismiss, isRunning, note, progressBar, taskOf} from './notes.js';
import {picker} from './picker.js';
import {faultyField} from './remedy.js';

// A draft is {values, error, busy}, and what it waits for: `room` ({number, pid}) or `task` (true; it has the form's name).
// It is `closed` while its dialog is.
const drafts = () => model.tab.forms;
export const setValues = (name, values) => drafts()[name] = {values};
export const discard = name => delete drafts()[name];

export class Form {
  // `fields` has each field's first value.
  constructor(name, fields = {}) {
    this.name = name;
    this.draft = drafts()[name] || {values: {}};
    this.values = {...fields, ...this.draft.values};
    this.faulty = this.draft.error && faultyField(this.draft.error, Object.keys(fields));
    this.isWaiting = Boolean(this.draft.busy || this.draft.room || this.draft.task);
  }

  set(field, value) {
    Object.assign(drafts()[this.name] = this.draft, {error: null}).values[field] = value;
    changed();
  }

  input(field, attributes = {}) {
    return h('input', {id: `${this.name} ${field}`, name: field, value: this.values[field], autocomplete: 'off', spellcheck: 'false',
      'aria-invalid': this.faulty === field && 'true', oninput: event => this.set(field, event.target.value), ...attributes});
  }

  // The failure, if it is about `field`; or, with none named, if it is about no field.
  failure(field) {
    const onDismiss = !field && (() => {
      this.draft.error = null;
      changed();
    });
    return this.draft.error && (this.faulty || undefined) === field && note(this.draft.error, 'bad failure', {onDismiss});
  }

  labelled(field, label, help, ...controls) {
    return h('div', {class: 'field'}, h('label', {for: `${this.name} ${field}`}, label), controls, this.failure(field),
      help && h('small', {}, help));
  }

  text(field, label, {help, ...attributes} = {}) {
    return this.labelled(field, label, help, this.input(field, attributes));
  }

  // `files` lets a file be picked too; `newName` is put after the folder that is picked.
  path(field, label, {help, files, newName, ...attributes} = {}) {
    const key = `picker ${this.name} ${field}`;
    const pick = path => {
      this.set(field, path);
      toggle(key, false);
    };
    return this.labelled(field, label, help,
      h('div', {class: 'row tight'}, this.input(field, attributes), button('Browse', () => toggle(key, !isOpen(key) && (this.values[field] || '~')))),
      isOpen(key) && picker(key, pick, {files, newName}));
  }

  tick(field, label, help) {
    return h('label', {class: 'tick'},
      h('input', {type: 'checkbox', name: field, checked: this.values[field], onchange: event => this.set(field, event.target.checked)}),
      h('span', {}, label, help && h('small', {}, help)));
  }

  // A part that is shut at first, unless the failure is in it.
  more(label, fields, ...children) {
    const key = `more ${this.name}`, open = isOpen(key) || fields.includes(this.faulty);
    return h('div', {class: 'more'}, button(label, () => toggle(key, !open), 'disclosure', {'aria-expanded': String(open)}),
      open && h('div', {class: 'stack'}, children));
  }

  submitButton(label, waitingLabel = label, style = 'primary') {
    return h('button', {class: style, 'aria-disabled': this.isWaiting && 'true'}, this.isWaiting ? waitingLabel : label);
  }

  progress() {
    const task = this.draft.task && taskOf(this.name);
    return task && task.progress && progressBar(task.progress.task, task.progress.done, task.progress.total);
  }

  // Does nothing while an earlier attempt is under way. `work` returns what the draft then waits for, if anything.
  async attempt(work) {
    const draft = drafts()[this.name] = drafts()[this.name] || this.draft;
    if (draft.busy || draft.room || draft.task) {
      return;
    }
    Object.assign(draft, {busy: true, error: null});
    changed();
    const waitsFor = await work(this.values).catch(error => ({error: error.fields}));
    await refresh();
    Object.assign(draft, {busy: false}, waitsFor);
    if (!waitsFor) {
      finish(this.name);
    }
    changed();
  }

  enter(operation, args) {
    return this.attempt(async () => {
      const [{room}] = await call(operation, args);
      return {room: {number: room, pid: model.state.pid}};
    });
  }

  start(operation, args) {
    return this.attempt(() => call(operation, {...args, task: this.name}).then(() => ({task: true})));
  }

  element(attributes, submit, ...children) {
    const onsubmit = event => {
      event.preventDefault();
      submit(this.values);
    };
    return h('form', {class: 'stack', onsubmit, ...attributes}, ...children);
  }
}

function finish(name) {
  discard(name);
  if (model.tab.dialog && model.tab.dialog.form === name) {
    model.tab.dialog = null;
  }
}

// What was asked for has happened: it serves, or it is among its friends.
const hasArrived = room => room.hosting || room.phase === 'guest' && (room.ports.length > 0 || room.members.length > 0);

function settleRoom(name, draft) {
  const {number, pid} = draft.room, {rooms, outcomes} = model.state;
  const room = rooms.find(each => each.room === number && each.pid === pid);
  const failure = pid === model.state.pid && outcomes.find(each => each.room === number && each.event === 'error');
  if (failure) {
    Object.assign(draft, {room: null, error: failure});
    if (!draft.closed) {
      draft.taken = failure.outcome;
      dismiss({outcome: failure.outcome});
    }
  } else if (!room) {
    draft.room = null;
  } else if (hasArrived(room)) {
    finish(name);
  }
}

function settleTask(name, draft) {
  const task = taskOf(name);
  if (task && task.error) {
    Object.assign(draft, {task: false, error: task.error});
    dismiss({task: name});
  } else if (!isRunning(name)) {
    finish(name);
  }
}

// Lets each form that waits take what has come of it.
export function settleForms() {
  for (const [name, draft] of Object.entries(drafts())) {
    if (draft.room) {
      settleRoom(name, draft);
    } else if (draft.task) {
      settleTask(name, draft);
    }
  }
}

export const isShownByForm = outcome => Object.values(drafts()).some(draft => draft.taken === outcome.outcome);

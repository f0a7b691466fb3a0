// Warnings, outcomes and tasks, each shown where it belongs and for as long as it holds.
import {call} from './api.js';
import {button, h} from './dom.js';
import {size, when} from './format.js';
import {model, refresh} from './model.js';
import {worded} from './remedy.js';

// Their steps show as the room's phase, and what came of them among the outcomes.
const TOLD_BY_ROOM = ['handover', 'close', 'use'];
const GOOD_NEWS = ['handed_over', 'new_identity'];

// Where it fails the daemon is gone, and the banner says so.
export const dismiss = what => call('dismiss', what).catch(() => {}).then(refresh);
export const lastOutput = lines => lines && lines.length > 0 && h('pre', {class: 'output'}, lines.join('\n'));

export function note(event, tone, {key, onDismiss, extra} = {}) {
  return h('div', {class: `note ${tone}`, role: tone === 'bad' ? 'alert' : 'status', 'data-key': key},
    h('div', {class: 'grow'}, h('p', {}, worded(event)), lastOutput(event.output), extra),
    onDismiss && button('×', onDismiss, 'dismiss', {'aria-label': 'Dismiss', title: 'Dismiss'}));
}

export function outcomeNote(outcome, subject = '') {
  const tone = outcome.event === 'error' ? 'bad' : GOOD_NEWS.includes(outcome.reason || outcome.event) ? 'good' : 'poor';
  return note(outcome, tone, {key: `outcome ${outcome.outcome}`, onDismiss: () => dismiss({outcome: outcome.outcome}),
    extra: h('small', {}, subject && `${subject} · `, when(outcome.at))});
}

export function progressBar(label, done, total) {
  return h('div', {class: 'progress'}, h('small', {}, total ? `${label}: ${size(done)} of ${size(total)}` : `${label}…`),
    h('progress', total ? {value: done / total} : {}));
}

export const taskOf = name => model.state.tasks[name];
export const isRunning = name => Boolean(taskOf(name)) && taskOf(name).state === 'running';

// Starts an operation whose course and outcome the daemon keeps under `task`.
export async function startTask(task, operation, args = {}) {
  await call(operation, {...args, task}).catch(() => {}); // it is running already, or the banner says why
  await refresh();
}

export function taskNote(name) {
  const task = taskOf(name);
  if (!task) {
    return null;
  }
  if (task.state === 'running') {
    const {task: label = 'Working', done, total} = task.progress || {};
    return h('div', {class: 'note', 'data-key': name}, progressBar(label, done, total));
  }
  const events = task.events.filter(event => !TOLD_BY_ROOM.includes(task.operation) || event.event === 'used');
  const message = [...events.filter(event => event.message).map(worded), task.error && task.error.message].filter(Boolean).join('\n');
  const tone = task.error ? 'bad' : events.some(event => event.event === 'notice') ? 'poor' : 'good';
  return message && note({...task.error, message}, tone, {key: name, onDismiss: () => dismiss({task: name})});
}

// Those whose names start with `place` and a space, but for the one that the open dialog shows.
export function taskNotes(place) {
  const inDialog = model.tab.dialog && model.tab.dialog.form;
  return Object.keys(model.state.tasks).filter(name => name.startsWith(`${place} `) && name !== inDialog).map(taskNote).filter(Boolean);
}

// Warnings, outcomes and tasks, each shown where it belongs and for as long as it holds.
import {call} from './api.js';
import {button, h} from './dom.js';
import {size, when} from './format.js';
import {model, refresh} from './model.js';
import {remedyFor, worded} from './remedy.js';

// Their steps show as the room's phase, and what came of them among the outcomes or on the world's card.
const TOLD_ELSEWHERE = ['handover', 'close', 'use', 'follow'];
const GOOD_NEWS = ['handed_over', 'key_replaced', 'new_identity'];

// Where it fails the daemon is gone, and the banner says so.
export const dismiss = what => call('dismiss', what).catch(() => {}).then(refresh);

// A message quotes a game's last output in lines that start with "> ".
function sentencesAndOutput(event) {
  const lines = event.message.split('\n'), isQuoted = line => line.startsWith('> '), output = lines.filter(isQuoted).map(line => line.slice(2));
  if (!output.length) {
    return h('p', {}, worded(event));
  }
  const first = lines.findIndex(isQuoted);
  return [h('p', {}, lines.slice(0, first).join('\n')), h('pre', {class: 'output'}, output.join('\n')),
    h('p', {}, [...lines.slice(first).filter(line => !isQuoted(line)), remedyFor(event)].join(' ').trim())];
}

export function note(event, tone, {key, onDismiss, extra} = {}) {
  return h('div', {class: `note ${tone}`, role: tone === 'bad' ? 'alert' : 'status', 'data-key': key},
    h('div', {class: 'grow'}, sentencesAndOutput(event), extra),
    onDismiss && button('×', onDismiss, 'dismiss', {'aria-label': 'Dismiss', title: 'Dismiss'}));
}

// Who held the newest version is true only until there is a newer one.
export const isOfItsTime = outcome => ['handed_over', 'handed_over_older', 'no_copy', 'left_behind'].includes(outcome.reason);

export function outcomeNote(outcome, subject = '') {
  const tone = outcome.event === 'error' ? 'bad' : GOOD_NEWS.includes(outcome.reason || outcome.event) ? 'good' : 'poor';
  return note(outcome, tone, {key: `outcome ${outcome.outcome}`, onDismiss: () => dismiss({outcome: outcome.outcome}),
    extra: h('small', {}, subject && `${subject} · `, isOfItsTime(outcome) && 'As of ', when(outcome.at))});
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

function taskNote(name) {
  const task = taskOf(name);
  if (task.state === 'running') {
    const {task: label = 'Working', done, total} = task.progress || {};
    return h('div', {class: 'note', 'data-key': name}, progressBar(label, done, total));
  }
  const events = task.events.filter(event => !TOLD_ELSEWHERE.includes(task.operation) || event.event === 'used');
  const message = [...events.filter(event => event.message).map(worded), task.error && task.error.message].filter(Boolean).join('\n');
  const tone = task.error ? 'bad' : events.some(event => event.event === 'notice' && !GOOD_NEWS.includes(event.reason)) ? 'poor' : 'good';
  return message && note({...task.error, message}, tone, {key: name, onDismiss: () => dismiss({task: name}), extra: h('small', {}, when(task.at))});
}

// Those whose names start with `place` and a space, but for the one that the open dialog shows.
export function taskNotes(place) {
  const inDialog = model.tab.dialog && model.tab.dialog.form;
  return Object.keys(model.state.tasks).filter(name => name.startsWith(`${place} `) && name !== inDialog).map(taskNote).filter(Boolean);
}

// All that the page knows: the daemon's state, which it asks for every second, and what the user has typed or opened in
// this tab. The views are functions of these two, so a reload changes nothing. It asks, and does not listen, because a
// browser gives all tabs together only six connections.
import {call} from './api.js';

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;
const SILENT_MS = 3000;

export const model = {
  state: null,
  trouble: null, // why the state may be out of date
  tab: {forms: {}, open: {}, dialog: null, ...JSON.parse(sessionStorage.getItem('tab'))},
};

const listeners = [];
export const onChange = listener => listeners.push(listener);

export function changed() {
  listeners.forEach(listener => listener());
  sessionStorage.setItem('tab', JSON.stringify(model.tab, (key, value) => /^pass(word|phrase)|^busy$/.test(key) ? undefined : value));
}

let asked = 0, answered = 0;

export async function refresh() {
  const number = ++asked;
  const silence = setTimeout(() => {
    if (answered < number) {
      model.trouble = {reason: 'not_answering', message: 'Porthole does not answer.'};
      changed();
    }
  }, SILENT_MS);
  const [state, trouble] = await call('state').then(([event]) => [event, null], error => [model.state, error.fields]);
  clearTimeout(silence);
  if (number > answered) {
    answered = number;
    Object.assign(model, {state, trouble});
    changed();
  }
}

export async function poll() {
  await refresh();
  setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

const answers = new Map();

// The events of an operation that only reads: null until they come, and asked for again whenever `stamp` changes.
export function query(operation, args, stamp = '') {
  const key = JSON.stringify([operation, args]);
  const answer = answers.get(key) || answers.set(key, {events: null}).get(key);
  if (answer.stamp !== stamp && !answer.waiting && !model.trouble) {
    Object.assign(answer, {stamp, waiting: true});
    call(operation, args).catch(error => [{...error.fields, event: 'error'}]).then(events => {
      Object.assign(answer, {events, waiting: false}, events.some(each => each.reason === 'not_running') && {stamp: null});
      setTimeout(changed, answer.stamp === null ? POLL_MS : 0);
    });
  }
  return answer.events;
}

// A stamp for what may change without the state showing it.
export const everySeconds = seconds => Math.floor(model.state.at / 1000 / seconds);

export const isOpen = key => Boolean(model.tab.open[key]);

// `open` may be a text, such as the folder that a picker shows.
export function toggle(key, open = !isOpen(key)) {
  model.tab.open[key] = open;
  changed();
}

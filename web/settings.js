// Settings, the doctor's findings, and the log.
import {call} from './api.js';
import {attempt, find, h, hint, onSubmit, row, say, tag} from './dom.js';

const KEPT_LINES = 200;
const FIXED_BY = {flag: 'set by a flag of the daemon', environment: 'set by a variable'};

function field(setting) {
  const attributes = {name: setting.key, id: `setting-${setting.key}`, disabled: setting.source in FIXED_BY};
  if (!setting.switch) {
    return h('input', {...attributes, type: setting.secret ? 'password' : 'text', value: setting.value || '',
      placeholder: setting.secret && setting.source ? '(hidden)' : ''});
  }
  const on = /^(true|yes|on|1)$/i.test(setting.value);
  return h('select', attributes, h('option', {value: 'true', selected: on}, 'on'), h('option', {value: 'false', selected: !on}, 'off'));
}

function settingRow(setting) {
  const status = h('p', {class: 'status', role: 'status'});
  const change = event => attempt(status, async () => {
    await call('settings', {key: setting.key, value: event.target.value});
    say(status, 'Saved.', 'good');
  });
  const name = setting.key.replace(/_/g, ' ').replace(/^./, letter => letter.toUpperCase());
  const holds = setting.holds === 'now' ? tag('enforced now', 'good') : tag('from the next room on');
  return h('div', {class: 'item', change},
    row(h('label', {class: 'grow', for: `setting-${setting.key}`}, h('strong', {}, name), ' ',
      setting.source in FIXED_BY ? tag(FIXED_BY[setting.source], 'poor') : holds, h('br'), h('small', {}, setting.help)), field(setting)),
    status);
}

export async function enter() {
  const rows = await call('settings').then(all => all.map(settingRow), error => [hint(error.message)]);
  find('#settings').replaceChildren(...rows);
}

function logLine(event) {
  return h('li', {class: {error: 'bad', notice: 'poor'}[event.event] || ''},
    h('small', {}, new Date(event.at).toLocaleTimeString()), ' ', event.message);
}

export function take(event) {
  const log = find('#log');
  if (event.event === 'log') {
    log.replaceChildren(...event.events.map(logLine).reverse());
  } else if (event.at) {
    log.prepend(logLine(event));
    [...log.children].slice(KEPT_LINES).forEach(line => line.remove());
  }
}

onSubmit(find('#doctor'), async () => {
  find('#findings').replaceChildren(hint('This takes a few seconds…'));
  const [report] = await call('doctor');
  const part = (title, sentences) => sentences.length ? [h('h3', {}, title), ...sentences.map(text => h('p', {}, text))] : [];
  find('#findings').replaceChildren(
    ...report.findings.map(each => h('div', {class: 'item row'}, h('strong', {}, each.title), tag(each.state, each.state), h('span', {class: 'grow'}, each.text))),
    ...part('What to expect', report.expect), ...part('What would help', report.advice));
});

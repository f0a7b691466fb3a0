// Settings, the network check, moving to a new computer, and the log.
import {call} from './api.js';
import {defineDialog} from './dialogs.js';
import {button, h, hint, panel, row, tag} from './dom.js';
import {size, when} from './format.js';
import {Form} from './forms.js';
import {changed, everySeconds, model, query} from './model.js';
import {isRunning, note, progressBar, startTask, taskNotes, taskOf} from './notes.js';
import {worded} from './remedy.js';

const FIXED_BY = {flag: 'fixed by the way that Porthole was started', environment: 'fixed by the system that started Porthole'};
const ADVICE_STEPS = {name_server: 'That is Server, under Network.', port_search: 'That is “Search for a way through strict routers”, under Network.'};
const LOG_LINES = 50;

// Label, help, and what no value, or 0, means. A setting that is not here is shown last, in the daemon's words.
const GROUPS = {
  You: {
    name: ['Your name', 'What your friends see you as.', 'your log-in name'],
  },
  Worlds: {
    copy: ['Keep copies of worlds', 'So that a world outlives its host.'],
    copy_limit: ['Copy limit', 'No copy is kept of a larger world.', 'no limit'],
    history: ['Space for old versions', 'For each world.', 'no space'],
    every: ['Seconds between versions', 'While you host. Until you set it, they come sooner where that costs little.'],
    upload_rate: ['Upload rate', 'For sending worlds, such as 1MB/s. Play is never limited.', 'no limit'],
    download_rate: ['Download rate', 'For fetching worlds.', 'no limit'],
  },
  'Public worlds': {
    trackers: ['Trackers', 'They list public worlds. Put commas between several.', 'your server'],
    replicate: ['Space for strangers’ worlds', 'Helps to keep public worlds alive.', 'none are kept'],
  },
  Network: {
    server: ['Server', 'Optional. It introduces friends to each other.', 'none'],
    server_password: ['Server password', 'If your server wants one.', 'none'],
    relay: ['Use only the relay', 'Hides your address from the others, with more lag.'],
    port_mapping: ['Ask the router to open a port', 'By UPnP or NAT-PMP.'],
    port_search: ['Search for a way through strict routers', 'Tries many ports.'],
    stun: ['STUN server', 'A second way to learn your public address.', 'none'],
    dht: ['First contacts in the DHT', 'How friends find each other with no server; “off” for none.', 'the built-in ones'],
  },
};

let lastSaved = null;

// How the daemon has understood it.
function inForce(setting, none) {
  if (setting.secret) {
    return setting.source ? 'set' : none;
  }
  return 'bytes' in setting ? setting.bytes ? size(setting.bytes) + (setting.key.endsWith('_rate') ? '/s' : '') : none : setting.value || none;
}

function toggleSwitch(name, isOn, onchange, disabled) {
  return h('input', {type: 'checkbox', role: 'switch', class: 'switch', id: `${name} value`, name: name.split(' ')[1], checked: isOn, disabled, onchange: ({target}) => onchange(target.checked)});
}

function settingItem(setting, [label, help, none] = [setting.key, setting.help]) {
  const {key} = setting, field = setting.secret ? 'password' : 'value', isFixed = setting.source in FIXED_BY;
  const form = new Form(`setting ${key}`, {[field]: setting.value || ''});
  const save = value => form.attempt(async () => {
    await call('settings', {key, value}).catch(error => {
      error.fields.message = error.fields.message.replace(new RegExp(`^${key}\\b`), label);
      throw error;
    });
    lastSaved = key;
  });
  const isEdited = field in form.draft.values, shown = !setting.switch && inForce(setting, none);
  const control = setting.switch ? toggleSwitch(form.name, /^(true|yes|on|1)$/i.test(setting.value), save, isFixed)
    : form.input(field, {name: key, type: setting.secret ? 'password' : 'text', disabled: isFixed, 'aria-invalid': form.draft.error && 'true', onchange: ({target}) => save(target.value)});
  return form.element({class: 'item stack tight setting', 'data-key': key, id: `setting-${key}`}, values => isEdited && save(values[field]),
    row(h('label', {class: 'grow', for: `${form.name} ${field}`}, h('strong', {}, label), h('small', {}, help)),
      setting.secret && setting.source && !isFixed && button('Clear', () => save(null), 'quiet'), control),
    form.draft.error ? note(form.draft.error, 'bad failure') : h('small', {class: 'in-force'},
      lastSaved === key && !isEdited && tag(setting.holds === 'now' ? 'Saved' : 'Saved, for the next room that you enter', 'good'),
      shown && `Now: ${shown}`, isFixed && tag(FIXED_BY[setting.source], 'poor')));
}

function autostartItem() {
  return h('div', {class: 'item stack tight'},
    row(h('label', {class: 'grow', for: 'setting autostart value'}, h('strong', {}, 'Start when I log in'), h('small', {}, 'Keeps your worlds up to date without this page.')),
      toggleSwitch('setting autostart', model.state.autostart, on => startTask('login switch', 'autostart', {on}))),
    h('div', {class: 'notes'}, taskNotes('login')));
}

function settingPanels() {
  const {settings} = model.state, known = Object.assign({}, ...Object.values(GROUPS));
  return Object.entries(GROUPS).map(([title, group]) => panel(null, title, h('div', {},
    Object.keys(group).flatMap(key => settings.filter(setting => setting.key === key)).map(setting => settingItem(setting, group[setting.key])),
    title === 'You' && autostartItem(),
    title === 'Network' && settings.filter(setting => !known[setting.key]).map(setting => settingItem(setting)))));
}

function doctorPanel() {
  const task = taskOf('doctor') || {events: []}, report = task.events.find(event => event.event === 'doctor');
  const part = (title, sentences) => sentences.length > 0 && h('div', {}, h('h3', {}, title), sentences.map(text => h('p', {}, text)));
  return panel('doctor', 'Your network', hint('Finds out what your connection allows, and what would cut lag.'),
    isRunning('doctor') ? progressBar('Checking') : h('div', {}, button(report ? 'Check again' : 'Check it', () => startTask('doctor', 'doctor'))),
    task.error && note(task.error, 'bad'),
    report && h('div', {id: 'findings', class: 'stack tight'},
      h('div', {}, report.findings.map(each => h('div', {class: 'item row'}, h('div', {class: 'grow'}, h('strong', {}, each.title), h('small', {}, each.text)), tag(each.state, each.state)))),
      part('What to expect', report.expect), part('What would help', report.advice.map((text, at) => `${text} ${ADVICE_STEPS[report.advice_reasons[at]] || ''}`)),
      h('small', {}, `Checked on ${when(task.at)}`)));
}

const openExport = defineDialog('export', {
  name: () => 'identity export',
  fields: () => ({file: '~/porthole-identity', passphrase: '', passphrase_again: ''}),
  build: form => ({
    title: 'Take your identity along', action: 'Save the file', waiting: 'Saving…',
    body: [h('p', {}, 'The file holds your key, your invites and what Porthole remembers of your worlds. The worlds themselves come from your friends, or copy their folders.'),
      form.path('file', 'File', {required: true, newName: 'porthole-identity'}),
      form.text('passphrase', 'Passphrase', {type: 'password', required: true, help: 'Whoever has the file and this can act as you.'}),
      form.text('passphrase_again', 'The same again', {type: 'password', required: true})],
    submit({file, passphrase, passphrase_again: again}) {
      if (passphrase === again) {
        return form.start('identity_export', {file, passphrase});
      }
      form.draft.error = {cause: 'bad_passphrase_again', message: 'The two are not the same.'};
      return changed();
    },
  }),
});

const openImport = defineDialog('import', {
  name: () => 'identity import',
  fields: () => ({file: '', passphrase: '', replace: false}),
  build: form => ({
    title: 'Bring your identity here', action: 'Import', waiting: 'Importing…',
    body: [h('p', {}, 'This computer then counts as you: it owns your worlds, and knows their invites.'),
      form.path('file', 'The file from your old computer', {required: true, files: true}), form.text('passphrase', 'Its passphrase', {type: 'password', required: true}),
      (form.values.replace || (form.draft.error || {}).cause === 'key_owns_worlds') && form.tick('replace', 'Replace this computer’s key all the same')],
    submit: values => form.start('identity_import', values),
  }),
});

function movingPanel() {
  return panel('moving', 'Moving to a new computer', hint('Export on the old one, and import on the new one. Your invites keep working, and your worlds stay yours.'),
    h('div', {class: 'notes'}, taskNotes('identity')), row(button('Export', () => openExport()), button('Import', () => openImport())));
}

function logPanel() {
  const [{events = []} = {}] = query('recent', {}, everySeconds(2)) || [];
  const line = event => h('li', {class: {error: 'bad', notice: 'poor'}[event.event]}, h('small', {}, new Date(event.at).toLocaleTimeString()), ' ', worded(event));
  return panel('log', 'Recent log', events.length ? h('ol', {class: 'log'}, events.slice(-LOG_LINES).reverse().map(line)) : hint('Nothing has happened yet.'));
}

export function view() {
  return [h('h2', {class: 'heading'}, 'Settings'),
    h('div', {class: 'columns', id: 'settings'}, h('div', {class: 'stack'}, settingPanels()), h('div', {class: 'stack'}, doctorPanel(), movingPanel(), logPanel()))];
}

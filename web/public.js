// The public worlds: finding and fetching them, and one's own.
import {defineDialog} from './dialogs.js';
import {button, h, hint, panel, tag} from './dom.js';
import {dotted, size, when} from './format.js';
import {Form} from './forms.js';
import {model} from './model.js';
import {isRunning, note, progressBar, startTask, taskNotes, taskOf} from './notes.js';

const HEALTH = {healthy: ['well kept', 'good'], degraded: ['few copies', 'poor'], dead: ['no whole copy', 'bad']};
const KEPT = {published: 'published by you', fetched: 'fetched', joined: 'joined', adopted: 'kept for others'};

export const openPublish = defineDialog('publish', {
  name: ({place = 'public'}) => `${place} publish`,
  fields: ({folder = '', name = ''}) => ({folder, name, password: ''}),
  build: form => ({
    title: 'Publish a world', action: 'Publish', waiting: 'Publishing…',
    body: [h('p', {}, 'Anyone can then find the save as it is now, download it and keep it.'),
      form.path('folder', 'Save folder', {required: true}), form.text('name', 'Name in the list'),
      form.text('password', 'Password', {type: 'password', help: 'Optional. Without it, others can keep the world but not open it.'})],
    submit: values => form.start('publish', values),
  }),
});

const openUpdate = defineDialog('update', {
  name: () => 'public publish',
  fields: () => ({password: ''}),
  build: (form, {world, name, folder, isLocked}) => ({
    title: `Update ${name}`, action: 'Publish the update', waiting: 'Publishing…',
    body: [h('p', {}, `This publishes ${folder} as it is now.`), isLocked && form.text('password', 'Its password', {type: 'password', required: true})],
    submit: values => form.start('update', {world, ...values}),
  }),
});

const openDelete = defineDialog('delete', {
  name: () => 'public delete',
  fields: () => ({reason: ''}),
  build: (form, {world, name}) => ({
    title: `Take ${name} off the public list?`, action: 'Delete', danger: true,
    body: [h('p', {}, 'Those who keep it drop their copies. Your save folder stays.'), form.text('reason', 'What they are told', {help: 'Optional.'})],
    submit: values => form.start('delete', {world, ...values}),
  }),
});

const openFetch = defineDialog('fetch', {
  name: ({world}) => `listed ${world} fetch`,
  fields: () => ({folder: '', password: ''}),
  build: (form, {world, name, isLocked}) => ({
    title: `Fetch ${name}`, action: 'Fetch', waiting: 'Fetching…',
    body: [h('p', {}, 'Some games run scripts that are in a save, so playing it means trusting its publisher.'),
      form.path('folder', 'New or empty folder', {required: true, newName: name.replace(/[^\p{L}\p{N} _-]/gu, '_')}),
      (isLocked || form.faulty === 'password') && form.text('password', 'Password', {type: 'password'})],
    submit: values => form.start('fetch', {world, ...values}),
  }),
});

const facts = ({bytes}) => bytes > 0 && size(bytes);

function listedItem(listed) {
  const {world, name, password} = listed, hours = Math.max(0, Math.ceil((listed.retention_deadline - Date.now()) / 3600000));
  return h('div', {class: 'item stack tight', 'data-key': world},
    h('div', {class: 'row'},
      h('div', {class: 'grow'}, h('strong', {}, name), h('small', {}, dotted(facts(listed), `${listed.players} playing`, world.slice(0, 8)))),
      password && tag('password'), tag(...HEALTH[listed.health] || [listed.health]), listed.retention_deadline > 0 && tag(`dropped in ${hours} h unless kept`, 'bad'),
      button('Fetch', () => openFetch({world, name, isLocked: password}))),
    h('div', {class: 'notes'}, taskNotes(`listed ${world}`)));
}

function searchPanel() {
  const form = new Form('search', {text: ''}), {events = [], error, state, at} = taskOf('catalog') || {};
  return panel('catalog', 'Find a public world',
    form.element({id: 'search', class: 'row tight'}, values => startTask('catalog', 'search', values),
      form.input('text', {type: 'search', placeholder: 'Any name', 'aria-label': 'Name'}), form.submitButton('Search')),
    isRunning('catalog') && progressBar('Searching'), error && note(error, 'bad'),
    h('div', {}, events.map(event => event.event === 'listed' ? listedItem(event) : hint(event.message))),
    state === 'done' && h('small', {}, `As listed on ${when(at)}`));
}

function keptItem(kept) {
  const {world, name, folder, password} = kept, isOurs = kept.kept === 'published';
  return h('div', {class: 'item stack tight', 'data-key': world},
    h('div', {class: 'row'},
      h('div', {class: 'grow'}, h('strong', {}, name), h('small', {}, dotted(KEPT[kept.kept], kept.version && `version ${kept.version}`, facts(kept), folder))),
      password && tag('password'), kept.newer_version && tag(`version ${kept.newer_version} is out`, 'poor'),
      isOurs && folder && button('Update', () => openUpdate({world, name, folder, isLocked: password})),
      isOurs ? button('Delete', () => openDelete({world, name}), 'warning') : button('Forget', () => startTask('public forget', 'forget_public', {world}))),
    h('div', {class: 'notes'}, kept.conditions.map(each => note(each, 'poor', {key: each.reason}))));
}

function trackersLine() {
  const trackers = model.state.trackers || [];
  return h('p', {class: 'hint', id: 'trackers'},
    trackers.length ? ['Listed by ', trackers.map(({address, reachable}) => tag(reachable ? address : `${address}: no answer yet`, reachable ? 'good' : 'poor')), ' Trackers are set under ']
      : 'Public worlds are listed by a tracker, and you have none. Name a server or a tracker under ', h('a', {href: '#settings'}, 'Settings'), '.');
}

export function view() {
  const kept = model.state.public_worlds || [];
  return [h('h2', {class: 'heading'}, 'Public worlds'), trackersLine(),
    h('div', {class: 'columns even'}, searchPanel(),
      panel('published', 'On this computer', h('div', {class: 'notes'}, taskNotes('public')), h('div', {}, kept.map(keptItem)),
        !kept.length && hint('You have published nothing, and keep nobody else’s.'), h('div', {}, button('Publish a world', () => openPublish()))))];
}

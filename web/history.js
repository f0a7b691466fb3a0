// A world's versions, grouped by sitting.
import {defineDialog} from './dialogs.js';
import {button, h, hint, panel, tag} from './dom.js';
import {goBack} from './forks.js';
import {count, dotted, duration, names, size, when} from './format.js';
import {everySeconds, isOpen, query, toggle} from './model.js';
import {note} from './notes.js';

const openRestore = defineDialog('restore', {
  name: ({world}) => `${world} restore`,
  fields: () => ({folder: ''}),
  build: (form, {world, version, label, name}) => ({
    title: `Restore version ${label}`, action: 'Restore', waiting: 'Restoring…',
    body: [h('p', {}, `This writes a copy of ${name} into a folder. Nothing is overwritten, and nothing changes for your friends.`),
      form.path('folder', 'New or empty folder', {required: true, newName: `${name} ${label}`})],
    submit: ({folder}) => form.start('restore', {world, version, folder}),
  }),
});

function versionItem(entry, version) {
  const isWhole = version.state === 'whole', {world, label} = version;
  return h('li', {class: 'row version', 'data-key': version.version},
    h('div', {class: 'grow'}, h('strong', {}, `Version ${label} `),
      version.newest && tag('newest', 'accent'), version.certified && tag('certified', 'good'), version.fork && tag('set aside', 'poor'),
      version.may_lack_play && tag('may lack play', 'poor'), !isWhole && tag(version.state, version.state === 'damaged' ? 'bad' : ''),
      h('small', {}, dotted(when(version.created_ms), size(version.bytes), count(version.copies, 'copy', 'copies')))),
    isWhole && !version.newest && button('Go back to this', () => goBack(version), 'quiet'),
    isWhole && button('Restore', () => openRestore({world, version: version.version, label, name: entry.name}), 'quiet'));
}

function sittingItem(entry, {heading, versions}) {
  const key = `sitting ${versions[versions.length - 1].version}`, earlier = versions.length - 1;
  const played = heading.played_s ? `${names(heading.players) || 'Somebody'} played for ${duration(heading.played_s)}` : 'nobody was seen playing';
  return h('li', {class: 'sitting', 'data-key': key},
    h('h3', {}, heading.sitting ? when(heading.sitting) : heading.message),
    heading.sitting > 0 && hint(`${heading.author_name} hosted for ${duration(heading.hosted_s)}; ${played}.`),
    h('ol', {}, (isOpen(key) ? versions : versions.filter((version, at) => !at || version.fork || version.state === 'damaged')).map(version => versionItem(entry, version))),
    earlier > 0 && button(count(earlier, 'earlier version', 'earlier versions'), () => toggle(key), 'disclosure', {'aria-expanded': String(isOpen(key))}));
}

export function historyPanel(entry) {
  const {world, version, versions, undecided, copies, state} = entry.world;
  const events = query('log', {world}, `${[version, versions, undecided, copies, state, everySeconds(10)]}`) || [];
  const sittings = [], failure = events.find(event => event.event === 'error');
  for (const event of events) {
    if (event.event === 'sitting') {
      sittings.push({heading: event, versions: []});
    } else if (event.event === 'version') {
      sittings[sittings.length - 1].versions.push(event);
    }
  }
  return panel('history', 'History', failure && note(failure, 'bad'),
    h('ol', {class: 'timeline'}, sittings.map(sitting => sittingItem(entry, sitting))),
    !versions && hint('No version is here yet. One comes once you are in a room with someone who has it.'));
}

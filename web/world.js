// One world's details.
import {inviteLine} from './copy.js';
import {cover} from './cover.js';
import {defineDialog} from './dialogs.js';
import {button, h, hint, panel, tag} from './dom.js';
import {openOtherGame, play, playForm} from './enter.js';
import {openFollow, unfollow} from './follows.js';
import {forkNotes} from './forks.js';
import {count, dotted, size} from './format.js';
import {historyPanel} from './history.js';
import {worldNotes} from './home.js';
import {entryOf, gameTitle, lastPlayed, ownerText} from './library.js';
import {isRunning, startTask} from './notes.js';
import {openPublish} from './public.js';
import {rightsPanel} from './rights.js';
import {conditionNotes, headline} from './room.js';

const openForget = defineDialog('forget', {
  name: () => 'home forget',
  build(form, {world}) {
    const entry = entryOf(world);
    return entry && {
      title: `Forget ${entry.name}?`, action: 'Forget', waiting: 'Forgetting…', danger: true,
      body: [hint(dotted(ownerText(entry), entry.folder, lastPlayed(entry))),
        h('p', {}, `${count(entry.world.versions, 'version is', 'versions are')} deleted from this computer, and the world’s invite with them. Save folders and your friends’ copies stay.`)],
      submit: () => form.start('forget', {world}),
    };
  },
});

const openNewInvite = defineDialog('new-invite', {
  build(form, {world}) {
    const entry = entryOf(world);
    return entry && {
      title: 'Host with a new invite?', action: 'Make a new invite', waiting: 'Starting…', danger: true,
      body: h('p', {}, 'The old invite stops working for everyone. Send the new one to the friends who should stay.'),
      submit: () => play(entry, form, {new_code: true}),
    };
  },
});

function option(title, text, control) {
  return h('div', {class: 'item row'}, h('div', {class: 'grow'}, h('strong', {}, title), h('small', {}, text)), control);
}

function keepingPanel(entry) {
  const {world, folder, follow, room, key} = entry;
  const task = (name, args) => () => startTask(`${key} ${name}`, name, args).then(() => scrollTo({top: 0, behavior: 'smooth'}));
  const keep = () => follow ? unfollow(follow, key) : openFollow({world: key, name: entry.name});
  return panel('keeping', 'Looking after it',
    world.invite && option('Keep its room open', 'Shows who is playing, and fetches every version.', button(follow ? 'Stop keeping' : 'Keep open', keep)),
    folder && !room && option('Save a version', 'Stores the save folder as it is now.', button('Save now', task('snapshot', {folder}))),
    folder && !room && option('Start it another way', 'With a port and a command of your own.', button('Choose', () => openOtherGame({folder}))),
    option('Check for damage', 'Reads every version again.', button('Verify', task('verify', {world: key}), '', {disabled: isRunning(`${key} verify`)})),
    folder && option('Publish', 'Lets anyone download it.', button('Publish', () => openPublish({folder, name: entry.name, place: key}))),
    folder && world.owned && world.invite && option('Shut people out', `Only a new invite makes a ban firm.${room ? ' Leave its room first.' : ''}`,
      button('New invite', () => openNewInvite({world: key}), '', {disabled: Boolean(room)})),
    option('Forget', room ? 'Leave its room first.' : 'Frees its space on this computer.', button('Forget', () => openForget({world: key}), 'warning', {disabled: Boolean(room)})));
}

export function view(key) {
  const entry = entryOf(key), back = h('a', {class: 'back', href: '#worlds'}, '← Your worlds');
  if (!entry || !entry.world) {
    return null;
  }
  const {world, room} = entry;
  return [back,
    h('article', {class: 'room details', 'data-key': key},
      cover(entry, h('div', {class: 'caption'}, h('div', {class: 'grow'}, h('small', {}, gameTitle(entry)), h('h2', {}, entry.name)),
        room && h('span', {class: 'phase'}, tag(...headline(room))))),
      h('div', {class: 'stack body'}, h('div', {class: 'notes'}, forkNotes(entry), room && conditionNotes(room), worldNotes(entry)),
        h('div', {class: 'columns'},
          h('div', {class: 'stack tight'}, h('p', {}, lastPlayed(entry)), h('small', {}, dotted(ownerText(entry), world.bytes && size(world.bytes), entry.folder)),
            world.invite && inviteLine(room ? room.invite : world.invite)),
          room ? h('div', {class: 'row end'}, h('a', {class: 'button', href: '#worlds'}, 'To its room')) : playForm(entry)))),
    h('div', {class: 'columns'}, historyPanel(entry), h('div', {class: 'stack'}, rightsPanel(entry), keepingPanel(entry)))];
}

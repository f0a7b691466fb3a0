// The first view: the rooms that the user is in, and a card for each world.
import {cover} from './cover.js';
import {button, h, hint, tag} from './dom.js';
import {joinForm, openOtherGame, playForm} from './enter.js';
import {forkNotes} from './forks.js';
import {dotted, names} from './format.js';
import {isShownByForm} from './forms.js';
import {followsPanel, openFollow} from './follows.js';
import {entries, gameTitle, keepingRoom, lastPlayed, ownerText} from './library.js';
import {model} from './model.js';
import {note, outcomeNote, taskNotes} from './notes.js';
import {hostOf, isSilent} from './people.js';
import {conditionNotes, roomCard} from './room.js';

const outcomes = () => model.state.outcomes.filter(outcome => !isShownByForm(outcome));

// What has happened to a world, and what is wrong with it, besides its forks and its room's conditions.
export function worldNotes(entry) {
  const keeping = !entry.room && keepingRoom(entry), failure = entry.follow && entry.follow.failure;
  return [
    entry.world && entry.world.state === 'damaged' &&
      note({message: 'The copy on this computer is damaged. It is repaired when you are next in a room with a friend who has the world.'}, 'bad', {key: 'damaged'}),
    failure && note({...failure, message: `Its room cannot be kept open. ${failure.message}`}, 'bad', {key: 'follow'}),
    keeping && conditionNotes(keeping),
    outcomes().filter(outcome => outcome.world === entry.key).map(outcome => outcomeNote(outcome)), taskNotes(entry.key),
  ].flat().filter(Boolean);
}

// Only those in a room know who plays there, so this needs the daemon to keep it open.
function liveBadge(entry) {
  const room = !model.trouble && keepingRoom(entry), host = room && hostOf(room);
  if (host && !isSilent(host)) {
    return tag(room.players.length ? `${names(room.players)} playing now` : `${host.name} is hosting now`, 'good');
  }
  return entry.save && entry.save.open ? tag('open in the game', 'poor') : room && room.world && tag('no host in sight');
}

// Its end is what tells two saves of one name apart.
const shortFolder = folder => folder && folder.replace(/^.+((?:\/[^/]+){3})$/, '…$1');

function worldCard(entry) {
  const canFollow = entry.world && entry.world.invite && !entry.follow;
  return h('article', {class: 'world', 'data-key': entry.key},
    cover(entry, h('div', {class: 'badges'}, liveBadge(entry))),
    h('div', {class: 'stack tight body'},
      h('div', {}, h('small', {class: 'game'}, gameTitle(entry)), h('h3', {}, entry.name)),
      h('p', {class: 'last'}, lastPlayed(entry)),
      h('small', {class: 'where', title: entry.folder}, dotted(ownerText(entry), shortFolder(entry.folder))),
      canFollow && button('See who is playing', () => openFollow({world: entry.key, name: entry.name}), 'quiet small'),
      entry.recipe && !entry.recipe.installed && h('small', {}, entry.recipe.install),
      h('div', {class: 'notes'}, forkNotes(entry), worldNotes(entry)),
      playForm(entry, entry.world && h('a', {class: 'button', href: `#world/${entry.key}`}, 'Details'))));
}

function otherGameCard(isAlone) {
  return h('article', {class: 'world other', 'data-key': 'other'},
    button([h('span', {class: 'plus', 'aria-hidden': 'true'}, '+'), h('strong', {}, 'Other game'),
      h('small', {}, isAlone ? 'No saves were found on this computer. Share any game by its port.' : 'Share any game by its port, or a save from any folder.')],
    () => openOtherGame(), 'tile'));
}

function subjectOf({world_name: name, purpose, arguments: given = {}}) {
  return name || purpose && (purpose === 'host' ? `Sharing ${[given.save || given.ports || 'a game'].flat().join(' ')}` : `Joining ${given.invite}`);
}

export function view() {
  const {rooms, store_failure: failure, worlds} = model.state, all = entries(), idle = all.filter(entry => !entry.room);
  const card = room => {
    const entry = room.world && all.find(each => each.key === room.world.world);
    return roomCard(room, entry, entry && worldNotes(entry));
  };
  return [
    h('div', {class: 'notes'}, failure && note(failure, 'bad'),
      outcomes().filter(outcome => !all.some(entry => entry.key === outcome.world)).map(outcome => outcomeNote(outcome, subjectOf(outcome))), taskNotes('home')),
    h('div', {class: 'stack rooms'}, rooms.filter(room => !room.keeps).map(card)),
    joinForm(),
    h('h2', {class: 'heading'}, 'Your worlds'),
    worlds || failure ? h('div', {class: 'grid'}, idle.map(worldCard), otherGameCard(!all.length)) : hint('Looking for your saves…'),
    followsPanel(all),
  ];
}

// The card of a room that the user is in.
import {call} from './api.js';
import {copyLine, inviteLine} from './copy.js';
import {cover} from './cover.js';
import {defineDialog} from './dialogs.js';
import {button, h, hint, row, tag} from './dom.js';
import {forkNotes} from './forks.js';
import {ago, dotted, names, portText} from './format.js';
import {Form} from './forms.js';
import {recipeOf} from './library.js';
import {isOpen, model, toggle} from './model.js';
import {note, progressBar, startTask, taskNotes} from './notes.js';
import {hostOf, isSilent, peopleList} from './people.js';

const PHASES = {
  catching_up: 'Fetching the newest version', preparing: 'Preparing the save', starting: 'Starting the game',
  stopping_game: 'Letting the game save', saving: 'Saving', handing_over: 'Handing over', done: 'Leaving',
};

const placeOf = ({room, pid}) => `room ${pid} ${room}`;
const addressOf = ({room, pid}) => ({room, pid});
const find = ({room, pid}) => model.state.rooms.find(each => each.room === room && each.pid === pid);
const isStale = room => Boolean(model.trouble || room.stale);
const heirsOf = room => room.world && room.world.heirs || [];

export function headline(room) {
  const host = hostOf(room);
  if (isStale(room)) {
    return ['Not known', 'bad'];
  } else if (room.phase === 'serving' && !room.leaving) {
    return ['You are hosting', 'good'];
  } else if (PHASES[room.phase] || room.leaving) {
    return [`${PHASES[room.phase] || 'Leaving'}…`, 'poor'];
  } else if (host) {
    return isSilent(host) ? [`${host.name} does not answer`, 'bad'] : [`${host.name} is hosting`, 'good'];
  }
  return [room.members.length || room.world ? 'Nobody is hosting' : 'Connecting…', 'poor'];
}

const openForce = defineDialog('force', {
  build: (form, where) => find(where) && {
    title: 'Stop without saving?', action: 'Stop without saving', danger: true,
    body: h('p', {}, 'The game is ended on the spot, and nobody is waited for. Play since the last saved version is lost.'),
    submit: () => form.attempt(() => call('leave', {...where, force: true}).then(() => null)),
  },
});

const openHandover = defineDialog('handover', {
  name: where => `${placeOf(where)} handover`,
  fields: () => ({person: ''}),
  build(form, where) {
    const room = find(where), choices = room && [...new Set(heirsOf(room))];
    const choice = (value, label) => h('label', {class: 'tick', 'data-key': `to ${value}`},
      h('input', {type: 'radio', name: 'person', checked: form.values.person === value, onchange: () => form.set('person', value)}), label);
    return room && {
      title: 'Hand over', action: 'Hand over', waiting: 'Handing over…',
      body: [h('p', {}, 'The game is saved, and starts again at your friend’s. You stay as a guest, and everyone reconnects.'),
        choices.length > 1 ? [choice('', 'Whoever is best placed'), choices.map(name => choice(name, name))]
          : hint(choices.length ? `${choices[0]} takes over.` : 'Nobody here has offered to take over yet.')],
      submit: ({person}) => form.start('handover', {...where, person}),
    };
  },
});

const openClose = defineDialog('close', {
  name: where => `${placeOf(where)} close`,
  build: (form, where) => find(where) && {
    title: 'End the evening?', action: 'End the evening', waiting: 'Ending…',
    body: h('p', {}, 'The game is saved and stopped, your friends get the last version, and nobody takes over.'),
    submit: () => form.start('close', where),
  },
});

// The buttons differ by key, so a second click on one that has just gone never lands on another.
function actions(room) {
  const where = addressOf(room), serves = room.phase === 'serving', keyed = key => ({'data-key': key});
  if (room.leaving || ['stopping_game', 'handing_over', 'done'].includes(room.phase)) {
    return button('Stop now…', () => openForce(where), 'quiet', keyed('force'));
  }
  return [serves && room.world && [button('Hand over', () => openHandover(where), '', keyed('handover')),
    button('End the evening', () => openClose(where), '', keyed('close'))],
  button(room.hosting || room.phase !== 'guest' ? 'Stop sharing' : 'Leave', () => startTask(`${placeOf(room)} leave`, 'leave', where), '', keyed('leave'))];
}

function addresses(room, recipe) {
  const text = ({address, port}) => address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
  const [first] = room.ports, how = first && recipe && recipe.connect;
  return first && h('div', {class: 'stack tight'},
    h('h3', {}, room.hosting ? 'To play yourself, connect your game to' : 'Connect your game to'),
    room.ports.map(port => copyLine('address', text(port), room.ports.length > 1 ? `Copy (${port.protocol.toUpperCase()})` : 'Copy address')),
    how && hint(how.replace('{address}', first.address).replace('{port}', first.port)));
}

function saveState({world}) {
  if (!world) {
    return hint('Only the game is shared. Nobody keeps its save.');
  }
  const holders = [...new Set(world.held_by)];
  return h('div', {class: 'saved'},
    world.fetching && progressBar('Fetching the world', world.fetching.held_bytes, world.fetching.bytes),
    hint(!world.number ? 'You hold no version yet.'
      : `Version ${world.label} was saved ${ago(model.state.at - 1000 * world.age_s)}. ${holders.length ? `${names(['You', ...holders])} hold it.` : 'Nobody else here holds it.'}`));
}

function gameConsole(room) {
  const form = new Form(`${placeOf(room)} console`, {line: ''});
  const send = ({line}) => form.attempt(() => call('console', {...addressOf(room), line}).then(() => null));
  return form.element({class: 'stack tight console'}, send,
    h('div', {class: 'scrollback'}, h('pre', {class: 'output'}, room.console.join('\n') || 'The game has said nothing yet.')),
    room.phase !== 'guest' && h('div', {class: 'row tight'}, form.input('line', {placeholder: 'Type a command for the game', 'aria-label': 'Console command'}), form.submitButton('Send', 'Send', '')),
    form.failure('line'), form.failure());
}

export function conditionNotes(room) {
  return (room.conditions || []).filter(each => each.reason !== 'fork').map(each => note(each, 'poor', {key: `condition ${each.reason}`}));
}

// `entry` is the room's world in the library, if it has one; `notes` are that world's outcomes and tasks.
export function roomCard(room, entry, notes) {
  const recipe = entry && entry.recipe || recipeOf(room.game), ports = room.ports.map(portText).join(', ');
  const name = entry ? entry.name : room.world ? room.world.name : recipe ? recipe.title : ports ? `Game on ${ports}` : room.purpose === 'host' ? 'Your game' : 'A friend’s game';
  const consoleKey = `console ${placeOf(room)}`, hasConsole = room.console.length > 0 || room.hosting && Boolean(room.game || (room.arguments || {}).run);
  return h('article', {class: `room ${isStale(room) ? 'stale' : ''}`, 'data-key': placeOf(room)},
    cover(entry || {name}, h('div', {class: 'caption'},
      h('div', {class: 'grow'}, h('small', {}, dotted(recipe && recipe.title, room.world && ports, room.pid !== model.state.pid && 'running in a terminal')), h('h2', {}, name)),
      h('span', {class: 'phase', role: 'status'}, tag(...headline(room))))),
    h('div', {class: 'stack body'},
      h('div', {class: 'notes'}, room.stale && note({message: 'The terminal that runs this does not answer, so this card may be out of date.'}, 'bad'),
        entry && forkNotes(entry), conditionNotes(room), notes, taskNotes(placeOf(room))),
      h('div', {class: 'columns'},
        h('div', {class: 'stack'},
          room.phase === 'starting' && hint('The address to play at shows here once the game is up.'),
          !room.leaving && addresses(room, recipe),
          room.invite && !room.leaving && (room.hosting || room.members.length > 0) &&
            h('div', {class: 'stack tight'}, h('h3', {}, room.hosting ? 'Send your friends this invite' : 'Invite more friends'), inviteLine(room.invite)),
          (room.world || room.hosting) && saveState(room)),
        h('div', {class: 'stack tight'}, h('h3', {}, 'In the room'), peopleList(room, isStale(room)))),
      hasConsole && isOpen(consoleKey) && gameConsole(room),
      h('footer', {class: 'row'},
        h('div', {class: 'row grow'}, entry && h('a', {class: 'button quiet', href: `#world/${entry.key}`}, 'History and details'),
          hasConsole && button('Console', () => toggle(consoleKey), 'quiet', {'aria-expanded': String(isOpen(consoleKey))})),
        row([actions(room)].flat(Infinity).filter(Boolean)))));
}

// The ways into a room: a friend's invite, a world's Play button, and any other game.
import {defineDialog} from './dialogs.js';
import {button, h, hint, row} from './dom.js';
import {Form, setValues} from './forms.js';
import {model} from './model.js';
import {dismiss, isOfItsTime} from './notes.js';

const TRUST = 'Some games run scripts that are in the save, so this means trusting those who host before you.';
const TAKE_OVER = 'Take over when the host leaves';

function commandFields(form) {
  return [
    form.text('run', 'Command that starts the game', {placeholder: 'java -jar server.jar nogui', help: [
      'It is given two variables: ', h('code', {}, 'PORTHOLE_WORLD'), ' is the save folder, and ', h('code', {}, 'PORTHOLE_PORT'),
      ' is the port to listen on. Write them as $NAME, or on Windows as %NAME%.']}),
    form.text('stop_with', 'What makes it save and stop', {placeholder: 'stop', help: 'Optional: a line for its console, or a signal such as SIGINT.'})];
}

export const fillInvite = invite => setValues('join', {invite, from_link: true});

export function joinForm() {
  const form = new Form('join', {invite: '', can_host: false, run: '', stop_with: '', folder: ''});
  const join = ({invite, can_host: canHost, run, stop_with: stopWith, folder}) =>
    form.enter('join', {invite, ...canHost && {can_host: !run || null, run, stop_with: stopWith, folder}});
  return form.element({id: 'join', class: 'panel stack tight'}, join,
    h('div', {class: 'row joining'}, h('label', {for: 'join invite'}, 'Join a friend'),
      form.input('invite', {placeholder: 'Paste their invite here', required: true}), form.submitButton('Join', 'Joining…')),
    form.failure('invite'), form.failure(),
    form.values.from_link && !form.isWaiting && hint('A link filled in this invite. Nothing happens until you press Join.'),
    form.tick('can_host', TAKE_OVER, form.values.can_host && TRUST),
    form.values.can_host && form.more('For a game that Porthole does not know', ['run', 'stop_with', 'folder'], commandFields(form),
      form.path('folder', 'Where the world goes', {help: 'Optional: a new or empty folder.'})));
}

// Servers that run here already. A port that a room of ours has open only looks like one.
function runningGames(form) {
  const ours = model.state.rooms.flatMap(room => room.ports.map(({port}) => port));
  const games = model.state.games.filter(game => !ours.includes(parseInt(game.ports)));
  const choose = game => game.ports.length ? form.set('ports', [game.ports].flat().join(' ')) : form.enter('host', {});
  return games.length > 0 && h('div', {class: 'row', id: 'games'}, h('small', {}, 'Running here:'), games.map(game => button(game.name, () => choose(game))));
}

export const openOtherGame = defineDialog('other', {
  fields: ({folder = ''}) => ({ports: '', folder, run: '', stop_with: ''}),
  build: form => ({
    title: 'Other game', action: 'Share', waiting: 'Starting…',
    body: [runningGames(form),
      form.text('ports', 'Port', {required: true, autofocus: true, placeholder: '7777, or 30000/udp', help: 'Where the game’s server listens. Put a space between several.'}),
      form.path('folder', 'Save folder', {files: true, help: 'Optional. Your friends then keep the world too, and can carry on without you.'}),
      form.more('Start the game for me', ['run', 'stop_with'], commandFields(form))],
    submit: values => form.enter('host', values),
  }),
});

// Whoever has the save hosts it, or joins a friend who already does. Anybody else joins its room.
const hostsIt = ({world, folder}) => !world || Boolean(folder) && (world.owned || !world.invite);

export function play(entry, form, more = {}) {
  const {world, save} = entry;
  model.state.outcomes.filter(each => world && each.world === world.world && (each.event === 'error' || isOfItsTime(each)))
    .forEach(({outcome}) => dismiss({outcome}));
  return hostsIt(entry)
    ? form.enter('host', {save: entry.folder, game: save && !(world && world.used_ms) ? save.recipe.name : null, ...more})
    : form.enter('join', {invite: world.world, can_host: form.draft.values.can_host}); // untouched, it is as last time
}

// Without a recipe or a last time to go by, the port and the command have to be asked for.
const needsAsking = entry => hostsIt(entry) && !entry.recipe && !entry.world.used_ms;

export function playForm(entry, ...beside) {
  // By its folder, since a save's key changes as it first becomes a world.
  const {world} = entry, form = new Form(`play ${entry.folder || entry.key}`, {can_host: Boolean(world && world.can_host)});
  const isPlayable = hostsIt(entry) || world.invite;
  return form.element({class: 'stack tight play'}, () => needsAsking(entry) ? openOtherGame({folder: entry.folder}) : play(entry, form),
    form.failure(),
    isPlayable && !hostsIt(entry) && form.tick('can_host', 'Host when nobody else does', form.values.can_host && !world.can_host && TRUST),
    row(isPlayable ? form.submitButton('Play', 'Starting…', 'primary go grow') : h('small', {class: 'grow'}, 'Restore it into a folder to play it.'), beside));
}

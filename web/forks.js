// A world that went on in two places, and the choice between them.
import {defineDialog} from './dialogs.js';
import {button, h, hint} from './dom.js';
import {dotted, duration, names, when} from './format.js';
import {entryOf} from './library.js';

const openUse = defineDialog('use', {
  name: ({world}) => `${world} use`,
  build(form, {world, version, title, action}) {
    const entry = entryOf(world);
    return entry && {
      title, action, waiting: 'Switching…', danger: true,
      body: [h('p', {}, `It becomes the newest version of ${entry.name}, for everyone. A game that is running is saved, and starts again on it.`),
        hint('Nothing is deleted: what you leave behind stays in the history.')],
      submit: () => form.start('use', {world, version}),
    };
  },
});

const openKeep = defineDialog('keep', {
  name: ({world}) => `${world} use`,
  build: (form, {world}) => ({
    title: 'Keep things as they are?', action: 'Keep this one', waiting: 'Settling…',
    body: h('p', {}, 'Everyone stops being asked. The play that was set aside stays in the history.'),
    submit: () => form.start('use', {world, version: 'newest'}),
  }),
});

export const goBack = ({world, version, label}) => openUse({world, version, title: `Go back to version ${label}?`, action: 'Go back'});

function side(heading, line, action) {
  const amount = line.played_s ? `${duration(line.played_s)} of play` : line.by_hand ? 'Changes made with Porthole off' : 'No play';
  return h('div', {class: 'side'}, h('small', {}, heading), h('strong', {}, amount),
    h('span', {}, dotted(names(line.players), line.to_ms && when(line.to_ms))), action);
}

export function forkNotes({world}) {
  return (world ? world.open_forks : []).map(fork => h('div', {class: 'note poor fork', 'data-key': fork.version},
    h('p', {}, h('strong', {}, 'This world went on in two places.'), ' Both are kept. Which should everyone play on?'),
    h('div', {class: 'sides'},
      side('Going on', fork.going_on, button('Keep this one', () => openKeep({world: fork.world}))),
      side('Set aside', fork.set_aside, button('Switch to this one', () =>
        openUse({world: fork.world, version: fork.version, title: 'Switch to the play that was set aside?', action: 'Switch'}))))));
}

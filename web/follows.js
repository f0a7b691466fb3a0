// Keeping a friend's world and its room on this computer, without playing.
import {call} from './api.js';
import {defineDialog} from './dialogs.js';
import {button, h, hint, tag} from './dom.js';
import {Form} from './forms.js';
import {isOpen, model, toggle} from './model.js';
import {note, startTask} from './notes.js';

export const openFollow = defineDialog('watch', {
  name: ({world}) => `${world} follow`,
  build: (form, {world, name}) => ({
    title: `Keep the room of ${name} open?`, action: 'Keep it open',
    body: [h('p', {}, 'Its card then shows who is playing, and this computer fetches every new version, even while you do not play.'),
      hint('Your friends see that your computer is there. To stop, open the world’s details.')],
    submit: () => form.start('follow', {world}),
  }),
});

export const unfollow = ({invite}, place = 'home') => startTask(`${place} follow`, 'follow', {invite, stop: true});

function pending({invite, failure}) {
  return h('div', {class: 'item stack tight', 'data-key': invite},
    h('div', {class: 'row'}, h('code', {class: 'grow'}, invite), failure ? tag('not kept', 'bad') : tag('looking for the world', 'poor'), button('Stop', () => unfollow({invite}))),
    failure && note({...failure, message: `${failure.message} Porthole goes on trying.`}, 'bad'));
}

// Those whose world is known show on its card instead.
export function followsPanel(entries) {
  const unknown = model.state.follows.filter(follow => !entries.some(entry => entry.follow === follow));
  const form = new Form('follow', {invite: ''});
  return h('section', {id: 'follows', class: 'stack tight'},
    button('Keep a friend’s world without playing', () => toggle('follow'), 'disclosure', {'aria-expanded': String(isOpen('follow'))}),
    isOpen('follow') && form.element({id: 'follow', class: 'panel stack tight'}, values => form.attempt(() => call('follow', values).then(() => null)),
      hint('This computer then holds a copy and keeps the room open, even while nobody plays.'),
      h('div', {class: 'row tight'}, form.input('invite', {required: true, placeholder: 'The invite', 'aria-label': 'Invite'}), form.submitButton('Keep it', 'Keep it', '')),
      form.failure('invite'), form.failure()),
    unknown.length > 0 && h('div', {class: 'panel'}, unknown.map(pending)));
}

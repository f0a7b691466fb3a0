// The people who have been in a world's room, and what its owner allows each.
import {defineDialog} from './dialogs.js';
import {button, h, hint, panel, tag} from './dom.js';
import {everySeconds, query} from './model.js';
import {startTask, taskOf} from './notes.js';
import {avatar} from './people.js';

const ROLES = {host: 'May play and host', play: 'May only play', banned: 'Banned'};
const CHANGES = {host: ['grant', 'host'], play: ['grant', 'play'], banned: ['revoke', 'play']};

const openGive = defineDialog('give', {
  name: ({world}) => `${world} rights`,
  build: (form, {world, who, name}) => ({
    title: `Make ${name} the owner?`, action: 'Pass it on', danger: true,
    body: h('p', {}, `${name} then decides who may play and host. You cannot take that back.`),
    submit: () => form.start('give', {world, who}),
  }),
});

function personItem({world, owned}, person) {
  const isEveryone = /^0+$/.test(person.key), who = isEveryone ? 'everyone' : person.key, name = isEveryone ? 'Everyone else' : person.name;
  const onchange = ({target}) => startTask(`${world} rights`, CHANGES[target.value][0], {world, who, right: CHANGES[target.value][1]});
  const options = Object.entries(ROLES).map(([value, label]) => h('option', {value, selected: value === person.role}, label));
  const mayChange = owned && person.role !== 'owner';
  return h('li', {class: 'person', 'data-key': person.key}, avatar(isEveryone ? '*' : name),
    h('div', {class: 'grow'}, h('strong', {}, name), !isEveryone && h('small', {}, `${person.key.slice(0, 8)} `,
      mayChange && person.role !== 'banned' && button('Make owner', () => openGive({world, who, name}), 'quiet small'))),
    mayChange ? h('select', {value: person.role, 'aria-label': `What ${name} may do`, onchange}, options) : tag(ROLES[person.role] || 'Owner'));
}

export function rightsPanel({world}) {
  const {at, state} = taskOf(`${world.world} rights`) || {};
  const people = (query('people', {world: world.world}, `${[at, state, everySeconds(5)]}`) || []).filter(event => event.event === 'person');
  return panel('rights', 'People', h('ul', {class: 'people'}, people.map(person => personItem(world, person))),
    !world.owned && hint('Only the world’s owner can change these.'));
}

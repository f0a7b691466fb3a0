// The worlds that are kept here, their versions, and the public catalog.
import {call} from './api.js';
import {ask, attempt, button, count, find, h, hint, onSubmit, render, row, size, svg, tag} from './dom.js';

const news = find('#world-news');
const FOLDER = ['New or empty folder', {name: 'folder', required: true, placeholder: '/home/you/saves/valley'}];
const HEALTH = {healthy: 'good', degraded: 'poor', dead: 'bad'};
let worlds = null;
let state = {rooms: [], follows: []};

async function load() {
  const listed = (await call('worlds')).filter(event => event.event === 'world');
  for (const world of listed) {
    world.log = (await call('log', {world: world.world})).filter(event => event.event === 'version');
  }
  worlds = listed;
  show();
}

const act = (operation, args) => attempt(news, report => call(operation, args, report).then(load));

async function restore(world, version) {
  const answer = await ask(`Restore version ${version.number}`, `This writes ${world.name} into a folder. Nothing is overwritten.`, 'Restore', [FOLDER]);
  return answer && act('restore', {world: world.world, version: version.version, ...answer});
}

async function forget(world) {
  const text = 'Every version that is kept here is deleted. Save folders and your friends’ copies stay.';
  return await ask(`Forget ${world.name}?`, text, 'Forget') && act('forget', {world: world.world});
}

function versionItem(world, version) {
  return h('li', {class: version.fork ? 'row fork' : 'row', 'data-key': version.version},
    h('strong', {}, `Version ${version.number}`),
    version.newest && tag('newest'), version.certified && tag('✓ certified', 'good'), version.fork && tag('fork, set aside', 'poor'),
    version.state !== 'whole' && tag(version.state, version.state === 'damaged' ? 'bad' : ''),
    h('small', {class: 'grow'}, [new Date(version.created_ms).toLocaleString(), size(version.bytes), count(version.copies, 'copy', 'copies')].join(' · ')),
    version.state === 'whole' && button('Restore', () => restore(world, version)));
}

function pieceMap(fetching) {
  const cells = [...fetching.map].map((digit, x) => svg('rect', {x, width: 1.05, height: 1, opacity: digit / 9}));
  return [hint(`Fetching: ${size(fetching.held_bytes)} of ${size(fetching.bytes)}`),
    svg('svg', {class: 'pieces', viewBox: `0 0 ${cells.length} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true'}, cells)];
}

function worldCard(world) {
  const followed = state.follows.some(each => each.world === world.world);
  return h('article', {class: 'card world', 'data-key': world.world},
    h('h2', {}, world.name, ' ', followed && tag('followed', 'good')),
    h('div', {}, livePart(state.rooms.map(room => room.world).find(each => each && each.world === world.world))),
    world.log.length ? h('ol', {class: 'timeline'}, world.log.map(version => versionItem(world, version)))
      : hint('No version is here yet. One comes once you are in a room with someone who has it.'),
    row(button(followed ? 'Stop following' : 'Follow', () => act('follow', {world: world.world, stop: followed})),
      button('Verify', () => act('verify', {world: world.world})), button('Forget', () => forget(world))));
}

function livePart(live) {
  const holders = live ? live.holders.map(holder => `${holder.name} (version ${holder.number})`) : [];
  return [holders.length && hint(`Also held by ${holders.join(', ')}`), live && live.fetching && pieceMap(live.fetching)];
}

function show() {
  render(find('#follows'), state.follows.map(({invite}) => h('div', {class: 'item row', 'data-key': invite},
    h('small', {class: 'grow'}, invite), button('Stop', () => act('follow', {invite, stop: true})))));
  if (!worlds) {
    return;
  }
  const empty = h('div', {class: 'card'}, hint('No world is kept here yet. Share a game with its save folder, or join a friend who does.'));
  render(find('#worlds'), worlds.length ? worlds.map(worldCard) : empty);
}

export const enter = () => attempt(news, load);

export function take(event) {
  const outline = ({rooms}) => JSON.stringify(rooms.map(({world}) => world && [world.number, world.holders, !world.fetching]));
  let changed = ['snapshot', 'synced', 'fork'].includes(event.event);
  if (event.event === 'state') {
    changed = outline(state) !== outline(event);
    state = event;
    show();
  }
  if (changed && !find('#worlds-view').hidden) {
    load().catch(() => {}); // the banner says why
  }
}

async function fetchWorld(listed) {
  const answer = await ask(`Fetch ${listed.name}`, 'Some games run scripts that are in a save, so playing it means trusting its publisher.',
    'Fetch', [FOLDER, ['Password, if it has one', {name: 'password', type: 'password'}]]);
  return answer && attempt(find('#search .status'), report => call('fetch', {world: listed.world, ...answer}, report));
}

function catalogRow(listed) {
  const hours = Math.max(0, Math.ceil((listed.retention_deadline - Date.now()) / 3600000));
  return h('div', {class: 'item row'},
    h('span', {class: 'grow'}, listed.name, ' ', h('small', {}, `${listed.players} playing`)), tag(listed.health, HEALTH[listed.health]),
    listed.retention_deadline && tag(`dropped in ${hours} h unless seeded`, 'bad'), button('Fetch', () => fetchWorld(listed)));
}

onSubmit(find('#follow'), (fields, report) => call('follow', fields, report));
onSubmit(find('#search'), async fields => {
  const events = await call('search', fields);
  find('#catalog').replaceChildren(...events.map(event => event.event === 'listed' ? catalogRow(event) : hint(event.message)));
});

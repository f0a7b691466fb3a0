// Who is in a room, and how well each is heard.
import {hashOf} from './cover.js';
import {h, svg, tag} from './dom.js';
import {dotted, size} from './format.js';
import {model} from './model.js';

const SILENT_MS = 3000;
const KEPT_MS = 60000;
const PATHS = {direct: 'direct', punched: 'direct', relayed: 'relayed'};
const pings = new Map(); // the last minute's, by node

// A daemon that keeps a world is a member of its room, beside any player on the same computer.
const onlyKeeps = member => member.node.endsWith('00');
const userOf = member => member.node.slice(0, -2);
export const isSilent = member => member.silent_ms >= SILENT_MS;

// One for each person: somebody whose Porthole has restarted is two members until the old one times out.
export function peopleOf(room) {
  const rank = member => 4 * isSilent(member) + 2 * onlyKeeps(member) + (member.node !== room.host);
  const best = new Map([...room.members].sort((a, b) => rank(b) - rank(a)).map(member => [userOf(member), member]));
  return [...best.values()].filter(member => !onlyKeeps(member) || userOf(member) !== userOf(room))
    .sort((a, b) => a.name.localeCompare(b.name) || a.node.localeCompare(b.node));
}

export const hostOf = room => room.members.find(member => member.node === room.host);

function pingPlot({node, rtt_ms: ping}) {
  const now = model.state.at;
  const samples = [...(pings.get(node) || []).filter(({at}) => at < now && now - at < KEPT_MS), {at: now, ping}];
  pings.set(node, samples);
  const span = Math.max(1, now - samples[0].at), peak = Math.max(20, ...samples.map(sample => sample.ping));
  return svg('svg', {class: 'plot', viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true'},
    svg('polyline', {points: samples.map(sample => `${100 - 100 * (now - sample.at) / span},${92 - 84 * sample.ping / peak}`).join(' ')}));
}

export function avatar(name) {
  return svg('svg', {class: 'avatar', viewBox: '0 0 32 32', 'aria-hidden': 'true'},
    svg('rect', {width: 32, height: 32, rx: 9, fill: `hsl(${hashOf(name) % 360} 55% 40%)`}),
    svg('text', {x: 16, y: 22, 'text-anchor': 'middle'}, ([...name][0] || '?').toUpperCase()));
}

function signal(member) {
  if (isSilent(member)) {
    return tag(`silent for ${Math.round(member.silent_ms / 1000)} s`, 'bad');
  }
  const tone = member.rtt_ms < 80 ? 'good' : member.rtt_ms < 200 ? 'poor' : 'bad';
  return h('span', {class: `ping ${tone}`, title: `${size(member.sent_bytes)} sent, ${size(member.received_bytes)} received`},
    pingPlot(member), `${Math.max(1, Math.round(member.rtt_ms))} ms`);
}

function person(room, member, isStale) {
  const world = room.world || {}, isSelf = member === room, through = room.members.find(each => each.node === member.via);
  const hosts = isSelf ? room.hosting : member.node === room.host;
  const doing = onlyKeeps(member) ? 'keeps the world' : room.players.includes(member.name) && 'in the game';
  return h('li', {class: 'person', 'data-key': userOf(member) + isSelf}, avatar(member.name),
    h('div', {class: 'grow'}, h('strong', {}, member.name), isSelf && ' (you)', ' ', hosts && tag('host', 'accent'),
      h('small', {}, dotted(doing, !hosts && (isSelf ? room.can_host : (world.heirs || []).includes(member.name)) && 'can take over',
        through ? `through ${through.name}` : PATHS[member.path]))),
    !isSelf && !isStale && signal(member));
}

export function peopleList(room, isStale) {
  return h('ul', {class: 'people'}, [room, ...peopleOf(room)].map(member => person(room, member, isStale)));
}

// Who is here, by which path, and the last minute of each one's ping and traffic.
import {isKeeper} from './api.js';
import {find, h, hint, render, row, size, svg, tag} from './dom.js';

const KEPT_MS = 60000;
const PATHS = {direct: ['direct', 'good'], punched: ['direct, through the routers', 'good'], relayed: ['through the server', 'poor']};
let histories = new Map();

function record(member, past = []) {
  const now = Date.now(), last = past[past.length - 1], bytes = member.sent_bytes + member.received_bytes;
  if (last && now - last.at < 500) {
    return past;
  }
  const rate = last ? Math.max(0, bytes - last.bytes) * 1000 / (now - last.at) : 0;
  return [...past.filter(sample => now - sample.at < KEPT_MS), {at: now, bytes, rate, ping: member.rtt_ms}];
}

function plot(title, samples, key, format) {
  const last = samples[samples.length - 1], peak = Math.max(...samples.map(sample => sample[key]));
  const points = samples.map(sample => `${100 - 100 * (last.at - sample.at) / KEPT_MS},${98 - 90 * sample[key] / (peak || 1)}`);
  return h('figure', {},
    h('figcaption', {}, `${title} ${format(last[key])} `, h('small', {}, `peak ${format(peak)}`)),
    svg('svg', {class: 'plot', viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true'},
      svg('polyline', {points: points.join(' ')})));
}

function person(room, member) {
  const samples = histories.get(`${room.room} ${member.node}`);
  return h('div', {class: 'item person', 'data-key': member.node},
    row(h('strong', {}, member.name), member.node === room.host && tag('host'),
      isKeeper(member) && tag('keeping the world'), tag(...PATHS[member.path]),
      member.silent_ms > 3000 && tag(`silent for ${Math.round(member.silent_ms / 1000)} s`, 'bad')),
    row(plot('Ping', samples, 'ping', ms => `${Math.round(ms)} ms`), plot('Traffic', samples, 'rate', rate => `${size(rate)}/s`)),
    member.path === 'relayed' && hint('For less lag, see “Your network” under Settings.'));
}

function roomCard(room) {
  return h('article', {class: 'card', 'data-key': room.room},
    h('h2', {}, room.world ? room.world.name : room.invite),
    row(h('strong', {}, `${room.name} (you)`), room.hosting && tag('host'), room.keeps && tag('keeping the world')),
    room.members.map(member => person(room, member)),
    !room.members.length && hint('Nobody else is here. Send a friend the invite.'));
}

export function take(event) {
  if (event.event !== 'state') {
    return;
  }
  histories = new Map(event.rooms.flatMap(room => room.members.map(member => {
    const key = `${room.room} ${member.node}`;
    return [key, record(member, histories.get(key))];
  })));
  const empty = h('div', {class: 'card'}, hint('You are in no room. Share a game or join a friend under Play.'));
  render(find('#people-view'), event.rooms.length ? event.rooms.map(roomCard) : empty);
}

// Sharing and joining.
import {call} from './api.js';
import {attempt, button, count, find, h, hint, onSubmit, render, row, say, svg, tag} from './dom.js';

const news = find('#room-news');
const notices = new Map();

function copyButton(label, text) {
  return button(label, event => attempt(news, async () => {
    await navigator.clipboard.writeText(text);
    event.target.textContent = 'Copied';
    setTimeout(() => { event.target.textContent = label; }, 1500);
  }));
}

async function toggleQr(place, text) {
  if (place.firstChild) {
    place.replaceChildren();
    return;
  }
  const [{rows}] = await call('qr', {text});
  const d = rows.flatMap((bits, y) => [...bits].map((bit, x) => bit === '1' ? `M${x} ${y}h1v1h-1z` : '')).join('');
  const viewBox = `-4 -4 ${rows.length + 8} ${rows.length + 8}`;
  place.append(svg('svg', {class: 'qr', viewBox, role: 'img', 'aria-label': 'The invite as a QR code'}, svg('path', {d})));
}

function hostingPart(room) {
  const qr = h('div');
  return [
    h('p', {}, 'Send your friends this invite:'),
    row(h('code', {class: 'invite grow'}, room.invite), copyButton('Copy invite', room.invite),
      button('QR code', () => attempt(news, () => toggleQr(qr, room.invite)))),
    qr];
}

function guestPart(room) {
  if (!room.ports.length) {
    return hint(room.reachable ? 'Waiting for a host. You are connected as soon as there is one.' : 'Connecting…');
  }
  return [h('p', {}, 'In your game, connect to:'), room.ports.map(port => {
    const address = `${port.address}:${port.port}`;
    return row(h('code', {class: 'address grow'}, address), tag(port.protocol.toUpperCase()), copyButton('Copy address', address));
  })];
}

function roomCard(room) {
  const title = room.hosting ? 'You are hosting' : room.host ? `Playing with ${room.host}` : 'Nobody is hosting yet';
  const leave = () => attempt(news, () => call('leave', {room: room.room}));
  return h('article', {class: 'card room'},
    h('h2', {}, room.leaving ? 'Saving and handing over…' : title, room.world && ` · ${room.world}`),
    room.hosting ? hostingPart(room) : guestPart(room),
    room.notice && h('p', {class: 'status poor'}, room.notice),
    row(h('span', {class: 'hint grow'}, room.others ? `${count(room.others, 'other is', 'others are')} here.` : 'Nobody else is here yet.'),
      button(room.leaving ? 'Stop now' : room.hosting ? 'Stop sharing' : 'Leave', leave)));
}

function summary(room) {
  const host = room.members.find(member => member.node === room.host);
  return {room: room.room, invite: room.invite, hosting: room.hosting, host: host && host.name, leaving: room.leaving,
    ports: room.ports, reachable: room.server_reachable, others: room.members.length,
    world: room.world && room.world.name, notice: notices.get(room.room)};
}

function gameButtons(games) {
  const choose = game => () => {
    find('#share').elements.ports.value = game.ports;
    find('#share .primary').focus();
  };
  return games.length
    ? row(h('small', {}, 'Running here:'), games.map(game => button(game.name, choose(game))))
    : hint('No game found. Start its server, or open a Minecraft world to LAN, or type its port.');
}

export function take(event) {
  if (event.event === 'state') {
    render(find('#rooms'), event.rooms.filter(room => !room.keeps).map(summary), rooms => rooms.map(roomCard));
    const friends = event.rooms.flatMap(room => room.hosting ? [] : room.ports.map(({port}) => port));
    render(find('#games'), event.games.filter(game => !friends.includes(parseInt(game.ports))), gameButtons);
  } else if (event.event === 'error') {
    say(news, event.message, 'bad');
  } else if (event.event === 'notice') {
    notices.set(event.room, event.message.replace('use --no-copy', 'turn Copy off under Settings'));
  } else if (['path', 'listening'].includes(event.event)) {
    notices.delete(event.room);
  }
}

for (const [form, operation] of [['#share', 'host'], ['#join', 'join']]) {
  onSubmit(find(form), async fields => {
    say(news, '');
    await call(operation, fields);
    find(form).reset();
  });
}

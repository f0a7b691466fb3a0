// Sharing and joining.
import {call, isKeeper} from './api.js';
import {attempt, button, count, find, h, hint, onSubmit, render, row, say, svg, tag} from './dom.js';

const news = find('#room-news');
const notices = new Map();
const qrCodes = new Map(); // by invite, those that are open
let copied = null;
let state = {rooms: [], games: []};

function markCopied(text) {
  copied = text;
  show();
}

function copyButton(label, text) {
  return button(copied === text ? 'Copied' : label, () => attempt(news, async () => {
    await navigator.clipboard.writeText(text);
    markCopied(text);
    setTimeout(() => copied === text && markCopied(null), 1500);
  }));
}

async function toggleQr(text) {
  if (!qrCodes.delete(text)) {
    const [{rows}] = await call('qr', {text});
    qrCodes.set(text, rows);
  }
  show();
}

function qrCode(rows) {
  const d = rows.flatMap((bits, y) => [...bits].map((bit, x) => bit === '1' ? `M${x} ${y}h1v1h-1z` : '')).join('');
  const viewBox = `-4 -4 ${rows.length + 8} ${rows.length + 8}`;
  return svg('svg', {class: 'qr', viewBox, role: 'img', 'aria-label': 'The invite as a QR code'}, svg('path', {d}));
}

function hostingPart(room) {
  return [
    h('p', {}, 'Send your friends this invite:'),
    row(h('code', {class: 'invite grow'}, room.invite), copyButton('Copy invite', room.invite),
      button('QR code', () => attempt(news, () => toggleQr(room.invite)))),
    qrCodes.has(room.invite) && qrCode(qrCodes.get(room.invite))];
}

function guestPart(room) {
  if (!room.ports.length) {
    return hint(room.server_reachable ? 'Waiting for a host. You are connected as soon as there is one.' : 'Connecting…');
  }
  return [h('p', {}, 'In your game, connect to:'), room.ports.map(port => {
    const address = `${port.address}:${port.port}`;
    return row(h('code', {class: 'address grow'}, address), tag(port.protocol.toUpperCase()), copyButton('Copy address', address));
  })];
}

function roomCard(room) {
  const host = room.members.find(member => member.node === room.host);
  const others = room.members.filter(member => !isKeeper(member)).length;
  const title = room.hosting ? 'You are hosting' : host ? `Playing with ${host.name}` : 'Nobody is hosting yet';
  const leave = () => attempt(news, () => call('leave', {room: room.room, force: room.leaving}));
  return h('article', {class: 'card room', 'data-key': room.room},
    h('h2', {}, room.leaving ? 'Saving and handing over…' : title, room.world && ` · ${room.world.name}`),
    room.hosting ? hostingPart(room) : guestPart(room),
    notices.has(room.room) && h('p', {class: 'status poor'}, notices.get(room.room)),
    h('footer', {class: 'row'},
      h('span', {class: 'hint grow'}, others ? `${count(others, 'other is', 'others are')} here.` : 'Nobody else is here yet.'),
      button(room.leaving ? 'Stop now' : room.hosting ? 'Stop sharing' : 'Leave', leave)));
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

function show() {
  render(find('#rooms'), state.rooms.filter(room => !room.keeps).map(roomCard));
  const friends = state.rooms.flatMap(room => room.hosting ? [] : room.ports.map(({port}) => port));
  render(find('#games'), gameButtons(state.games.filter(game => !friends.includes(parseInt(game.ports)))));
}

export function take(event) {
  if (event.event === 'state') {
    state = event;
    show();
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

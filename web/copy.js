// Texts to pass on: an invite, an address.
import {button, h, svg} from './dom.js';
import {changed, isOpen, query, toggle} from './model.js';

const COPIED_MS = 1500;
let copied = null;

function mark(text) {
  copied = text;
  changed();
}

async function copy(text) {
  await navigator.clipboard.writeText(text);
  mark(text);
  setTimeout(() => copied === text && mark(null), COPIED_MS);
}

export function copyLine(kind, text, label, ...more) {
  return h('div', {class: 'copy', 'data-key': text + label}, h('code', {class: `${kind} grow`}, text),
    button(copied === text ? 'Copied' : label, () => copy(text)), ...more);
}

function qrCode(text) {
  const [{rows = []} = {}] = query('qr', {text}) || [];
  const d = rows.flatMap((bits, y) => [...bits].map((bit, x) => bit === '1' ? `M${x} ${y}h1v1h-1z` : '')).join('');
  const viewBox = `-4 -4 ${rows.length + 8} ${rows.length + 8}`;
  return rows.length > 0 && svg('svg', {class: 'qr', viewBox, role: 'img', 'aria-label': 'The invite as a QR code'}, svg('path', {d}));
}

export function inviteLine(invite) {
  const key = `qr ${invite}`;
  return h('div', {class: 'stack tight'}, copyLine('invite', invite, 'Copy invite', button('QR code', () => toggle(key))), isOpen(key) && qrCode(invite));
}

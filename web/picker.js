// A folder picker. A browser's own would never tell the page a path.
import {button, h, hint} from './dom.js';
import {everySeconds, model, query, toggle} from './model.js';

export function picker(key, pick, {files, newName}) {
  const [found] = query('browse', {path: model.tab.open[key]}, everySeconds(10)) || [];
  if (!found || found.event === 'error') {
    return h('div', {class: 'picker'}, hint(found ? found.message : 'Reading…'), button('Home folder', () => toggle(key, '~')));
  }
  const entries = found.entries.filter(entry => entry.folder || files);
  const hiddenLast = [...entries.filter(entry => entry.name[0] !== '.'), ...entries.filter(entry => entry.name[0] === '.')];
  const item = entry => button(entry.name, () => entry.folder ? toggle(key, entry.path) : pick(entry.path),
    entry.folder ? 'entry folder' : 'entry', {'data-key': entry.path});
  return h('div', {class: 'picker'},
    h('div', {class: 'row tight'}, button('↑ Up', () => toggle(key, found.parent), '', {disabled: !found.parent}), h('code', {class: 'grow'}, found.path)),
    h('div', {class: 'entries', 'data-key': found.path}, hiddenLast.map(item), !entries.length && hint('There is no folder in here.'),
      found.more && hint('There is more in here than can be listed. Type the path instead.')),
    button(newName ? `Put “${newName}” here` : 'Choose this folder', () => pick(newName ? `${found.path.replace(/\/$/, '')}/${newName}` : found.path)));
}

// Switches between the views, and feeds them what the daemon pushes.
import {call} from './api.js';
import {find} from './dom.js';
import * as people from './people.js';
import * as play from './play.js';
import * as settings from './settings.js';
import * as worlds from './worlds.js';

const views = {play, people, worlds, settings};
const RETRY_MS = 1500;

function showView() {
  if (location.hash.length > 32) { // a new token
    location.reload();
  }
  const chosen = Object.keys(views).find(name => location.hash === `#${name}`) || 'play';
  for (const name of Object.keys(views)) {
    find(`#${name}-view`).hidden = name !== chosen;
    find(`nav a[href="#${name}"]`).setAttribute('aria-current', name === chosen ? 'page' : 'false');
  }
  if (views[chosen].enter) {
    views[chosen].enter();
  }
}

async function watch() {
  const banner = find('#connection');
  try {
    await call('watch', {}, event => {
      banner.hidden = true;
      Object.values(views).forEach(view => view.take(event));
    });
  } catch (error) {
    banner.textContent = error.message;
    banner.hidden = false;
  }
  setTimeout(watch, RETRY_MS);
}

addEventListener('hashchange', showView);
showView();
watch();

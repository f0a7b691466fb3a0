// Draws the view that the address names, whenever the model changes.
import {takeAddress} from './api.js';
import {drawDialog} from './dialogs.js';
import {h, render} from './dom.js';
import {fillInvite} from './enter.js';
import {settleForms} from './forms.js';
import * as home from './home.js';
import {changed, model, onChange, poll, refresh} from './model.js';
import * as publicWorlds from './public.js';
import {worded} from './remedy.js';
import * as settings from './settings.js';
import * as world from './world.js';

const VIEWS = new Map(Object.entries({worlds: home, world, public: publicWorlds, settings}));
const TABS = {worlds: 'Worlds', public: 'Public', settings: 'Settings'};
const find = selector => document.querySelector(selector);
const seenFailures = new WeakSet();
let shownView = null;

// A failure that has just appeared must not be off screen. One that a view opens with is old, and moves nothing.
function revealFailures() {
  const fresh = [...document.querySelectorAll('.failure')].filter(each => !seenFailures.has(each));
  fresh.forEach(each => seenFailures.add(each));
  fresh.filter(each => each.closest('dialog') || shownView === find('.view')).forEach(each => each.scrollIntoView({block: 'nearest'}));
  shownView = find('.view');
}

function draw() {
  const [name, key] = location.hash.slice(1).split('/'), {state, trouble} = model;
  const current = name in TABS ? name : 'worlds';
  render(find('nav'), Object.entries(TABS).map(([tab, label]) => h('a', {href: `#${tab}`, 'aria-current': tab === current && 'page'}, label)));
  render(find('#connection'), trouble ? h('p', {}, worded(trouble), state && ' What you see below may be out of date.') : state && state.stopping && h('p', {}, 'Porthole is saving, and then stops.'));
  if (state) {
    settleForms();
    const view = (VIEWS.get(name) || home).view(key);
    render(find('main'), h('div', {class: 'stack view', 'data-key': view ? location.hash : '#worlds'}, view || home.view()));
  }
  drawDialog();
  revealFailures();
}

function onAddress() {
  const invite = takeAddress();
  if (invite) {
    fillInvite(invite);
  }
  changed();
}

onChange(draw);
addEventListener('hashchange', () => {
  onAddress();
  scrollTo(0, 0);
});
document.addEventListener('visibilitychange', () => document.hidden || refresh());
onAddress();
poll();

// A world's picture: the save's own, or else a landscape that is drawn from its name, the same on every computer.
import {h, svg} from './dom.js';
import {changed, everySeconds, query} from './model.js';

const WIDTH = 256, HEIGHT = 36; // as wide as a room’s card; a world’s shows the middle
const PICTURE_EVERY_S = 60;
// Hues of the sky's top, the horizon and the land.
const MOODS = [[215, 190, 135], [265, 385, 255], [230, 330, 205], [200, 170, 95], [280, 350, 300], [220, 400, 25], [245, 200, 170]];

export function hashOf(text) {
  return [...text].reduce((hash, letter) => Math.imul(hash ^ letter.codePointAt(0), 16777619) >>> 0, 2166136261);
}

function randomFrom(text) {
  let seed = hashOf(text);
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

function ridge(random, level, step, hasTrees) {
  let path = `M0 ${HEIGHT + 1}`, trees = '';
  for (let x = 0, y = level, slope = 0; x < WIDTH; x += step) {
    slope = slope * 0.6 + (random() - 0.5) * 2.6 + (level - y) * 0.12;
    y += Math.round(slope);
    path += `V${y}h${step}`;
    trees += hasTrees && random() < 0.22 ? `M${x + 1} ${y}v-1h-2v-1h1v-2h1v-2h1v2h1v2h1v1h-2v1z` : '';
  }
  return `${path}V${HEIGHT + 1}z${trees}`;
}

function landscape(name) {
  const random = randomFrom(name), [top, horizon, land] = MOODS[hashOf(name) % MOODS.length];
  const sky = [0, 1, 2, 3, 4, 5, 6].map(band => svg('rect', {y: band * 4, width: WIDTH, height: HEIGHT,
    fill: `hsl(${top + (horizon - top) * band / 6} 62% ${40 + band * 6}%)`}));
  const cloud = () => `M${Math.floor(random() * WIDTH)} ${3 + Math.floor(random() * 9)}h2v-1h4v1h3v1h-9z`;
  return svg('svg', {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'xMidYMid slice', 'shape-rendering': 'crispEdges', 'aria-hidden': 'true'},
    sky, svg('path', {d: `M${WIDTH / 2 - 20 + Math.floor(random() * 36)} 8h4v1h1v4h-1v1h-4v-1h-1v-4h1z`, fill: '#fff3c9'}),
    svg('path', {d: Array.from({length: 11}, cloud).join(''), fill: '#fff', opacity: 0.55}),
    [[19, 2, 50], [25, 3, 35], [31, 4, 21]].map(([level, step, light], layer) =>
      svg('path', {d: ridge(random, level, step, layer > 0), fill: `hsl(${land + (2 - layer) * 12} 40% ${light}%)`})));
}

const pictures = new Map(); // {data, url} by path

async function decode(picture) {
  const blob = new Blob([Uint8Array.from(atob(picture.data.split(',')[1]), letter => letter.charCodeAt(0))]);
  const isSound = await createImageBitmap(blob).catch(() => false);
  URL.revokeObjectURL(picture.url);
  picture.url = isSound && URL.createObjectURL(blob);
  changed();
}

// A short address, so that drawing the page again does not decode megabytes. None for a picture that is damaged.
function pictureUrl(path) {
  const [{url: data} = {}] = query('picture', {path}, everySeconds(PICTURE_EVERY_S)) || [];
  const picture = pictures.get(path) || pictures.set(path, {}).get(path);
  if (data && data !== picture.data) {
    decode(Object.assign(picture, {data}));
  }
  return picture.url;
}

export function cover({name, save}, ...overlay) {
  const url = save && save.picture && pictureUrl(save.picture);
  return h('div', {class: 'cover'}, url ? h('img', {src: url, alt: ''}) : landscape(name), ...overlay);
}

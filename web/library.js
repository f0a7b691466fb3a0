// The state's worlds, found saves and rooms, joined into one entry for each thing that can be played.
import {ago, names} from './format.js';
import {model} from './model.js';

export const recipeOf = name => (model.state.recipes || []).find(recipe => recipe.name === name);
const worldOf = room => room.world && room.world.world;

// A copy of a save has its original's marker, so a world that knows its folder takes no other.
const belongsTo = (save, world) => world.folder_exists ? save.path === world.folder : save.world === world.world;

// {key, name, recipe, folder, world, save, room, follow, at}. Each of the last five may be missing.
export function entries() {
  const {worlds = [], recipes = [], rooms, follows} = model.state;
  const saves = new Set(recipes.flatMap(recipe => recipe.saves.map(save => ({...save, recipe}))));
  const kept = worlds.map(world => {
    const save = [...saves].find(each => belongsTo(each, world));
    saves.delete(save);
    return {key: world.world, name: save ? save.title || save.name : world.name, world, save,
      recipe: save ? save.recipe : recipeOf(world.game), folder: save ? save.path : world.folder_exists && world.folder,
      room: rooms.find(room => !room.keeps && worldOf(room) === world.world),
      follow: follows.find(follow => follow.world === world.world), at: Math.max(world.used_ms || 0, world.created_ms || 0)};
  });
  const found = [...saves].map(save => ({key: save.path, name: save.title || save.name, save, recipe: save.recipe, folder: save.path, at: save.modified_ms}));
  return [...kept, ...found].sort((a, b) => b.at - a.at || a.key.localeCompare(b.key));
}

export const entryOf = key => entries().find(entry => entry.key === key);
// The daemon's own place in a world's room, where it keeps that open.
export const keepingRoom = ({follow}) => follow && model.state.rooms.find(room => room.keeps && room.room === follow.room);
export const gameTitle = ({recipe}) => recipe ? recipe.title : 'Other game';
export const ownerText = ({world}) => !world || world.owned ? 'Yours' : world.owner_name ? `${world.owner_name}’s` : 'A friend’s';

export function lastPlayed({world, save}) {
  if (world && world.last_played) {
    return `${names(world.last_played.players)} played ${ago(world.last_played.at)}`;
  }
  if (world && world.version) {
    return `Saved ${world.author_name ? `by ${world.author_name} ` : ''}${ago(world.created_ms)}`;
  }
  return save ? `Last changed ${ago(save.modified_ms)}` : 'No version is here yet';
}

// What to do about a failure or a warning, in the page's terms. The command line has its own table, cli/remedy.c.
const FROM_A_TERMINAL = 'That was chosen when this world was last played from a terminal, and is changed there.';
const HOST_NAMES_SERVER = 'have the host name a server under Settings and send the new invite';
const OTHER_COMMAND = 'leave, paste the invite under “Join a friend”, tick the box, and give';

// Keep each group in alphabetical order.
const REMEDIES = {
  // The daemon
  not_answering: 'This page carries on as soon as it does.',
  not_running: 'Start it again, and this page carries on.',

  // Rooms
  no_dht: `Try another network, or ${HOST_NAMES_SERVER}.`,
  no_path: `Let a friend with an ordinary router join first, turn on UPnP or IPv6 in either router, or ${HOST_NAMES_SERVER}.`,
  own_game_port: FROM_A_TERMINAL,
  private_server: 'Name another server under Settings.',
  'reach no_dht': 'Try another network, or name a server under Settings and share again.',
  server_password: 'Enter it under Settings, as Server password.',
  server_unreachable: 'Settings has a check of your network.',
  short_reach: 'You can name one under Settings.',
  unreadable_code: 'Open the world’s details and choose New invite, then send it to your friends.',
  wrong_protocol: ({port, protocol}) => `Stop sharing, and share it again with ${port}/${protocol} as the port.`,

  // The game
  after_snapshot_failed: FROM_A_TERMINAL,
  before_snapshot_failed: FROM_A_TERMINAL,
  cannot_host: 'Once that is mended, leave and press Play to offer again.',
  'cannot_host game_command': `To try again, ${OTHER_COMMAND} another command.`,
  could_host: 'To offer that, leave, and tick “Host when nobody else does” on the world’s card.',
  game_command: 'Check the command that starts the game. Another can be given under Other game.',
  game_port_taken: 'If that is the game, close it first, or share it under Other game with no command.',
  game_port_unopened: 'If it uses another, check that its command gives it that port.',
  game_slow: 'A large world can take some minutes, and Console shows what the game is doing.',
  game_still_stopping: '“Stop now” ends it without waiting.',
  game_unnamed: `To take over all the same, ${OTHER_COMMAND} the command that starts it.`,
  game_unsaved: 'In the world’s details, “Start it another way” asks what makes the game save and stop.',
  never_shared: 'Paste a friend’s invite under “Join a friend”.',
  no_heir: 'A friend offers by ticking “Take over when the host leaves” before joining.',
  recipe_port_taken: 'If that is the game, close it, and press Play again.',
  restless_folder: 'Let Porthole start the game, under Other game, so that it can pause it for a moment.',
  save_unplaced: 'Browse for its folder under Other game.',
  taking_along: '“Stop now” leaves without it.',
  which_save: 'Under Other game, give its port as a number, and browse for its folder.',

  // Worlds
  banned_key: 'To stop that, choose New invite in the world’s details.',
  code_elsewhere: 'To keep the old invite, stop sharing and join with it; or import your identity under Settings.',
  copied_folder: 'If it was meant to replace the original, copy it to the original’s place instead.',
  copying: 'To decline, turn off “Keep copies of worlds” under Settings.',
  damaged_marker: 'To get the old one back, choose Restore in the world’s history.',
  damaged_version: 'Or take another version from the history.',
  folder_taken: 'Choose a new or empty folder.',
  folder_undecided: 'Choose one of the two sides on this card.',
  fork_decided: '\nTo switch to it, choose “Go back to this” in the world’s history.',
  fork_elsewhere: 'To see both sides here, turn on “Keep copies of worlds” under Settings, or raise Copy limit.',
  key_owns_worlds: 'To go on even so, tick the box.',
  over_budget: 'To keep it, raise Copy limit under Settings.',
  restarting: 'Stay in the room, and connect your game again when it is back.',
  store_full: 'To drop a world, open its details and choose Forget.',
  world_in_use: 'Its room is under Worlds.',
  world_shrank: 'To go back to it, choose “Go back to this” in the world’s history.',

  // Public worlds
  no_trackers: 'Name a server or a tracker under Settings.',
  still_published: 'To take it off the list, choose Delete under Public.',
  trackers_silent: 'Check your network, and the trackers under Settings.',
};

export function remedyFor(event) {
  const keys = event.decided ? ['fork_decided'] : [`${event.reason} ${event.cause}`, event.cause, event.reason];
  const remedy = keys.map(key => REMEDIES[key]).find(Boolean) || '';
  return remedy instanceof Function ? remedy(event) : remedy;
}

export const worded = event => `${event.message} ${remedyFor(event)}`.trim();

// The fields that a failure may be the fault of, the likeliest first.
const FAULTY_FIELDS = [
  [/^(bad_invite|wrong_code|no_such_room|server_unreachable|no_path|which_world)$/, ['invite']],
  [/^(game_port_taken|recipe_port_taken|port_in_use|busy|which_save)$/, ['ports', 'invite']],
  [/^stop_with$/, ['stop_with']],
  [/^game_/, ['run']],
  [/^(folder_taken|not_empty|not_found|io|disk_full|malformed)$/, ['folder', 'file']],
  [/^(wrong_password|world_password|no_passphrase)$/, ['password', 'passphrase']],
];

export function faultyField({cause = '', reason = ''}, fields) {
  const suspects = [cause, reason].flatMap(key => FAULTY_FIELDS.flatMap(([pattern, names]) => pattern.test(key) ? names : []));
  return [cause.replace(/^bad_/, ''), ...suspects].find(name => fields.includes(name));
}

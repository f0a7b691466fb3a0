// What to do about a failure or a warning, in the page's terms. The command line has its own table, cli/remedy.c.
const NETWORK_CHECK = 'Settings has a check of your network.';

// By `cause`, else `reason`.
const REMEDIES = {
  // The page and the daemon
  no_token: '',
  not_answering: 'What you see below may be out of date. This page carries on as soon as it does.',
  not_running: 'What you see below may be out of date. Start Porthole again, and this page carries on.',

  // Rooms
  server_password: 'Enter it under Settings, as Server password.',
  server_unreachable: NETWORK_CHECK,
  short_reach: 'You can name one under Settings.',
  no_dht: 'Try another network, or name a server under Settings.',
  no_path: 'A third friend in the room, UPnP in a router, IPv6, or a server under Settings would each help.',
  private_server: 'Name another server under Settings.',
  unreadable_code: 'Open the world’s details and choose New invite, then send it to your friends.',

  // The game
  could_host: 'To offer that, leave, and join again with the box ticked.',
  game_unnamed: 'Give the command that starts it, under Other game.',
  game_command: 'Check the command that starts the game. A world’s details let you give another.',
  game_port_taken: 'If that is the game, close it first, or share it under Other game with no command.',
  game_port_unopened: 'Check that its command gives it that port.',
  game_slow: 'If it uses another, check that its command gives it that port.',
  game_unsaved: 'Under Other game, say what makes it save and stop.',
  wrong_protocol: 'Stop sharing, and share it again with the other protocol after the port.',
  game_still_stopping: '“Stop now” ends it without waiting.',
  no_heir: 'A friend offers by ticking “Take over when the host leaves” before joining.',
  restless_folder: 'Let Porthole start the game, under Other game, so that it can pause it for a moment.',

  // Worlds
  banned_key: 'For that, choose New invite in the world’s details.',
  code_elsewhere: 'To keep the old invite, stop sharing and join with it; or import your identity under Settings.',
  copied_folder: 'If it was meant to replace the original, copy it to the original’s place instead.',
  copying: 'To decline, turn off “Keep copies of worlds” under Settings.',
  damaged_version: 'Or take another version from the history.',
  folder_taken: 'Choose a new or empty folder.',
  over_budget: 'To keep it, raise Copy limit under Settings.',
  world_shrank: 'To go back, open its history.',
  store_full: 'To drop a world, open its details and choose Forget.',

  // Public worlds
  no_trackers: 'Name a server or a tracker under Settings.',
  trackers_silent: 'Check your network, and the trackers under Settings.',
  still_published: 'To take it off the list, choose Delete under Public.',
};

export function worded(event) {
  return `${event.message} ${REMEDIES[event.cause] || REMEDIES[event.reason] || ''}`.trim();
}

// The fields that a failure may be the fault of, the likeliest first.
const FAULTY_FIELDS = [
  [/^(bad_invite|wrong_code|no_such_room|server_unreachable|no_path)$/, ['invite']],
  [/^(game_port_taken|port_in_use|busy)$/, ['ports', 'invite']],
  [/^stop_with$/, ['stop_with']],
  [/^game_/, ['run']],
  [/^(folder_taken|not_empty|not_found|io|disk_full)$/, ['folder', 'file']],
  [/^(wrong_password|world_password|no_passphrase)$/, ['password', 'passphrase']],
];

export function faultyField({cause = '', reason = ''}, fields) {
  const suspects = [cause, reason].flatMap(key => FAULTY_FIELDS.flatMap(([pattern, names]) => pattern.test(key) ? names : []));
  return [cause.replace(/^bad_/, ''), ...suspects].find(name => fields.includes(name));
}

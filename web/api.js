// The daemon's operations. The token comes in the address once, and is then kept for this origin.
if (/^#[0-9a-f]{32}$/.test(location.hash)) {
  localStorage.setItem('token', location.hash.slice(1));
  history.replaceState(null, '', '#play');
}

const STOPPED = 'The daemon is not running. Start it with: porthole ui';

async function open(operation, args) {
  const headers = {Authorization: `Bearer ${localStorage.getItem('token')}`};
  const response = await fetch(`/api/${operation}`, {method: 'POST', headers, body: JSON.stringify(args)});
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response.body.pipeThrough(new TextDecoderStream()).getReader();
}

async function* events(operation, args) {
  try {
    const reader = await open(operation, args);
    let rest = '';
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      const lines = (rest + part.value).split('\n');
      rest = lines.pop();
      yield* lines.map(line => JSON.parse(line));
    }
  } catch (error) {
    throw error instanceof TypeError ? new Error(STOPPED) : error;
  }
}

// Resolves to the operation's events, unless `each` takes them as they come. Rejects with a message for people.
export async function call(operation, args = {}, each = null) {
  const all = [];
  for await (const event of events(operation, args)) {
    if (event.event === 'error' && operation !== 'watch') {
      throw new Error(event.message);
    } else if (event.event === 'done') {
      return all;
    } else if (each) {
      each(event);
    } else {
      all.push(event);
    }
  }
  throw new Error(STOPPED);
}

// A daemon that follows a world is a member of its room, beside any player on the same machine.
export const isKeeper = member => member.node.endsWith('00');

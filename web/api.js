// The daemon's operations.
const TOKEN_AND_INVITE = /^#([0-9a-f]{32})(?:&invite=(.*))?$/;

// A failure has the fields of the `error` event.
export class Failure extends Error {
  constructor(fields) {
    super(fields.message);
    this.fields = fields;
  }
}

// The token comes in the address once, and is then kept for this origin. Returns the invite that came with it, if any.
export function takeAddress() {
  const match = TOKEN_AND_INVITE.exec(location.hash);
  if (!match) {
    return null;
  }
  localStorage.setItem('token', match[1]);
  history.replaceState(null, '', '#worlds');
  return new URLSearchParams(`invite=${match[2] || ''}`).get('invite');
}

async function post(operation, args) {
  const headers = {Authorization: `Bearer ${localStorage.getItem('token')}`};
  try {
    const response = await fetch(`/api/${operation}`, {method: 'POST', headers, body: JSON.stringify(args)});
    return {status: response.status, text: await response.text()};
  } catch (error) {
    return {status: 200, text: ''};
  }
}

// Resolves to the operation's events, or rejects with a Failure.
export async function call(operation, args = {}) {
  const {status, text} = await post(operation, args);
  if (status !== 200) {
    throw new Failure({reason: status === 401 ? 'no_token' : 'refused', message: text.trim()});
  }
  const events = text.split('\n').slice(0, -1).map(line => JSON.parse(line));
  const last = events.pop() || {};
  if (last.event !== 'done') {
    throw new Failure(last.event === 'error' ? last : {reason: 'not_running', message: 'Porthole is not running.'});
  }
  return events;
}

// Runs DHT nodes of npm's bittorrent-dht, one at each address given, on port 6881.
// usage: NODE_PATH=build/npm/node_modules node dht_nodes.cjs ADDRESS...
const crypto = require('crypto');

const PORT = 6881;
const ED25519_PREFIX = Buffer.from('302a300506032b6570032100', 'hex');

function verify(signature, message, key) {
  return crypto.verify(null, message, {key: Buffer.concat([ED25519_PREFIX, key]), format: 'der', type: 'spki'}, signature);
}

async function main(addresses) {
  const {default: Dht} = await import(`${process.env.NODE_PATH}/bittorrent-dht/index.js`);
  const nodes = addresses.map(() => new Dht({bootstrap: false, verify}));
  await Promise.all(nodes.map((node, i) => new Promise((done) => node.listen(PORT, addresses[i], done))));
  for (const node of nodes) {
    nodes.forEach((other, i) => other !== node && node.addNode({id: other.nodeId, host: addresses[i], port: PORT}));
  }
  console.log(JSON.stringify({event: 'ready'}));
}

main(process.argv.slice(2));

// A process that runs one job with the built library. Its signers and its passwords are in the test that started it.
import { on, once } from 'node:events';
import { ADAPTERS } from '../../dist/adapters/open.js';
import { open } from '../../dist/index.js';

const [{ kind, input, options, settings, publicKey, chain, dieAt }] = await once(process, 'message');
let asked = 0;

async function ask(name, value) {
  const id = ++asked;
  const replies = on(process, 'message');
  process.send({ id, name, value });
  for await (const [reply] of replies) if (reply.id === id) return reply.value;
}

/** There are two moments for each transaction that moves this process's job: just before its commit, and just after. */
function dieAtMoment(moment) {
  const { openStore } = ADAPTERS;
  const start = Date.now();
  let passed = 0;
  function pass({ moved }) {
    if (moved.some(({ acceptedAt }) => acceptedAt >= start) && ++passed === moment)
      process.kill(process.pid, 'SIGKILL');
  }
  ADAPTERS.openStore = async (...given) => {
    const store = await openStore(...given);
    store.watch(pass);
    return { ...store, beforeCommit: (last) => store.beforeCommit((tx) => last(tx).then(() => pass(tx))) };
  };
}

if (dieAt) dieAtMoment(dieAt);
const signing =
  (name) =>
  (bytes, { idempotencyKey }) =>
    ask(name, { bytes, idempotencyKey });
const chancery = await open({
  data: 'data',
  settings,
  signer: { publicKey, sign: signing('sign') },
  documentSigner: { chain, sign: signing('signDocument') },
});
const stopper = new AbortController();
process.on('SIGTERM', () => stopper.abort(new Error('Cancelled.')));
const end = await chancery[kind](input, {
  ...options,
  signal: stopper.signal,
  secrets: { fetch: async () => ({ passwords: [await ask('password')] }) },
  onNotice: (text) => ask('notice', text),
  ...(kind === 'seal' && { workspace: 'disk', onPlaintext: () => ask('plaintext') }),
}).catch((error) => ({ error: error.message }));
await chancery.close();
await ask('end', end);
process.disconnect();

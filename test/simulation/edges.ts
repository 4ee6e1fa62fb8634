// The doubles: the PDF threads, the signers, the storage of the vault and the journal, the channels, and the master key.
import { generateKeyPairSync, hash, sign } from 'node:crypto';
import { WrongMasterKey } from '../../src/adapters/keys/master.ts';
import { identityOf } from '../../src/adapters/signers/identity.ts';
import { makeSelfSigned } from '../../src/adapters/signers/self-signed.ts';
import { damaged, sealFrame } from '../../src/adapters/vault/frames.ts';
import { JobError } from '../../src/core/errors.ts';
import { remote } from './network.ts';
import { LEASE, world } from './world.ts';

export const PASSWORD = 'PASS-WORD';
const BODY = Buffer.from('%PDF');
const FINDINGS = { pages: 1, encryption: null, repairs: [] };

async function open({ passwords }, { descriptors, vault }, signal) {
  await world.wait('decrypt starts', 10);
  signal.throwIfAborted();
  if (!passwords.includes(PASSWORD)) throw new JobError('wrong_password', 'No password opens it.');
  for (const file of descriptors) file.hasPlaintext = true;
  world.isCritical = true;
  await world.wait('decrypt ends', world.strikes('slow document') ? 2 * LEASE : 60);
  signal.throwIfAborted();
  if (world.strikes('unknown error')) throw new Error('The thread died.');
  if (vault) vault.descriptor.bytes = sealFrame(vault.key, 0, BODY, Buffer.alloc(64));
}

/** Each making of a file differs, as its time of signing does. */
const unsigned = (name) => ({
  ...{ name, pages: 1, offset: 0, length: BODY.length },
  ...{ tail: Buffer.alloc(2000), hole: { start: 0, end: 2000 }, toSign: Buffer.from([0x31, 4, world.ids++, 0, 0, 0]) },
});

const TASKS = {
  async decrypt(request, signal) {
    await open(request, request.destination, signal);
    return { sha256: hash('sha256', request.input.sha256), size: BODY.length, ...FINDINGS };
  },
  async render({ inputs: [input], destination }, signal) {
    await open(input, destination, signal);
    const facts = { id: 'only', digest: { sha256: input.sha256 }, size: input.size, ...FINDINGS };
    const inputs = [{ ...facts, mediaType: 'application/pdf', losses: [] }];
    return { inputs, size: BODY.length, warnings: [], files: [unsigned('packet.pdf')] };
  },
  prepareEmbedding: async () => ({ file: unsigned('result.pdf'), warnings: [] }),
  async checkSigned({ body, tail }) {
    await world.wait('check', 10);
    if (!world.current.spool.has(body.object.path)) throw damaged();
    return { sha256: hash('sha256', tail), size: BODY.length + tail.length };
  },
};

/** Like the real pool, it writes nothing once it has settled. */
export const pool = {
  async run(task, request, { signal }) {
    signal.throwIfAborted();
    return TASKS[task](request, signal);
  },
};

function recording(answer) {
  const recorder = {
    calls: [],
    sign: (bytes, { idempotencyKey }) =>
      remote('signer')(() => {
        if (recorder.calls.some((call) => call.idempotencyKey === idempotencyKey)) world.count('signer asked again');
        recorder.calls.push({ bytes, idempotencyKey });
        return answer(bytes);
      }),
  };
  return recorder;
}

const { publicKey, privateKey } = generateKeyPairSync('ed25519');
export const signer = Object.assign(
  recording((bytes) => sign(null, bytes, privateKey)),
  { publicKey },
);
export const documentSigner = Object.assign(
  recording(() => Buffer.from(`signature ${world.ids++}`)),
  identityOf([makeSelfSigned('Simulation', new Date()).certificate]),
);

/** `part` names the faults, and `objects` has the bytes by id. */
export function blobsIn(objects: Map<string, Buffer>, part = 'vault') {
  const call = remote(part);
  async function using(ids, _signal, use) {
    for (const id of ids) if (objects.has(id)) world.current.spool.set(`/vault/${id}`, {});
    return use();
  }
  return {
    location: part,
    async put(id, chunks) {
      const parts = [];
      for await (const chunk of chunks) parts.push(Buffer.from(chunk));
      await call(() => objects.set(id, Buffer.concat(parts)));
    },
    async *get(id, start, end) {
      yield await call(() => objects.get(id)?.subarray(start, end) ?? Promise.reject(damaged()));
    },
    has: (id) => call(() => objects.has(id)),
    list: () => call(() => [...objects.keys()]),
    remove: (id) => call(() => objects.delete(id)),
    verify: async () => {},
    check: () => call(() => {}),
    identify: async () => part,
    files: {
      pathOf: (id) => `/vault/${id}`,
      keep: (id) => call(() => objects.set(id, world.current.spool.get(`/vault/${id}`).bytes)),
      release: async (id) => void world.current.spool.delete(`/vault/${id}`),
      using,
    },
  };
}

/** Stands for the mail server and for each receiver of webhooks. A message counts as sent from when it is handed over. */
export async function handOver(id: string, isMail: boolean) {
  const sentAt = world.steps;
  const refusal = world.strikes('channel down') ? 'transient' : world.strikes('message refused') && 'permanent';
  if (!refusal) world.messages.push({ id, sentAt });
  await world.wait('message arrives', world.strikes('channel stalls') ? 3 * LEASE : 20);
  if (refusal)
    return { outcome: refusal, error: 'refused', stage: 'login', pausesMail: isMail && refusal === 'transient' };
  return world.strikes('message reply lost') ? { outcome: 'unknown', error: 'ECONNRESET' } : { outcome: 'accepted' };
}

/** As a key file that all hosts share: `world.masterKeys` has the keys' numbers, the newest first. */
const numberOf = (wrapped) => Number.parseInt(wrapped, 10);
const areUnderNewest = (stored) => stored.every(({ wrapped }) => numberOf(wrapped) === world.masterKeys[0]);
export const master = {
  wrap: async (key) => `${world.masterKeys[0]}:${key.toString('hex')}`,
  async unwrap(wrapped) {
    if (!world.masterKeys.includes(numberOf(wrapped))) throw new WrongMasterKey('That master key is gone.');
    return Buffer.from(wrapped.split(':')[1], 'hex');
  },
  renew: async (stored) => areUnderNewest(stored) && world.masterKeys.unshift(world.masterKeys[0] + 1),
  earlier: (stored) => (areUnderNewest(stored) ? world.masterKeys.slice(1).map(String) : []),
  drop(digests) {
    world.masterKeys = world.masterKeys.filter((number) => !digests.includes(String(number)));
  },
};

import { createPrivateKey, randomBytes, sign } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { makeSelfSigned } from '../../src/adapters/signers/self-signed.ts';
import { Pool } from '../../src/adapters/threads/pool.ts';
import { tasks } from '../../src/app/tasks.ts';
import { completeSignature } from '../../src/core/pdf/pades/complete.ts';
import { sha256 } from '../support/folders.ts';
import { PARTNERS } from './specimens.ts';

const TIME_CAP = 30_000;
const passwords = ['secret'];
const DESIGN = { header: 'School', footer: 'Page {page}', watermark: 'Copy', title: 'Papers', language: 'en' };
const LOOKS = [
  undefined,
  { digest: 'shrunk', fonts: [], design: { ...DESIGN, shrink: true } },
  { digest: 'covered', fonts: [], design: { ...DESIGN, shrink: false, cover: { title: 'Welcome' } } },
];

const inputOf = (bytes) => ({
  path: '',
  bytes: Uint8Array.from(bytes),
  size: bytes.length,
  sha256: sha256(bytes),
  passwords,
});

/** All that a job does with a PDF, as the tasks that it gives the product's own threads. */
export function pathsIn(at) {
  const pool = new Pool({ threads: 1, pdfTimeLimit: TIME_CAP });
  const object = { path: at('object'), key: randomBytes(32) };
  const destination = { descriptors: [], vault: { descriptor: openSync(object.path, 'w'), key: object.key } };
  onTestFinished(() => pool.close().then(() => closeSync(destination.vault.descriptor)));
  const { key, certificate } = makeSelfSigned('Fuzz', new Date());
  const privateKey = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
  const signing = { chain: [certificate], signerName: 'Fuzz', level: 'B-B', time: 0 };
  const signingFor = ({ oneIn }) => ({
    ...signing,
    certify: oneIn(4),
    appearance: oneIn(3) && { box: [9, 9, 60, 30] },
  });

  /** An unexpected error is met again on this thread, which gives it a stack. */
  const run = (name, input) =>
    pool.run(name, input).catch(async (error) => {
      if (error.errorClass === 'internal') await tasks[name](input);
      throw error;
    });

  async function signAndCheck(file) {
    const signature = sign('sha256', file.toSign, privateKey);
    const tail = await completeSignature({ ...file, toSign: Buffer.from(file.toSign) }, signature, signing);
    const expected = { name: file.name, level: 'B-B', certificateSha256: sha256(certificate) };
    await run('checkSigned', { body: { object, offset: file.offset, length: file.length }, tail, expected });
  }

  async function packet(sources, output, { fields }, random) {
    const documents = sources.map((_, index) => ({ id: `${index}` }));
    const filling = { fields: random.oneIn(3) ? fields : {}, flatten: random.oneIn(3) };
    const { files } = await run('render', {
      packet: { documents, outputs: [{ name: 'out', ...output }], allow: ['xfa', 'signature'], ...filling },
      inputs: sources.map(inputOf),
      look: random.pick(LOOKS),
      signing: signingFor(random),
      limits: { maxPacketPages: 10_000, maxPacketSize: 2 ** 30 },
      memoryBytes: Number.POSITIVE_INFINITY,
      destination,
      object,
    });
    await signAndCheck(random.pick(files));
  }

  return {
    async seal({ bytes }, random) {
      const result = await run('decrypt', { input: inputOf(bytes), passwords, format: '1', destination });
      const needsMending = !result.encryption && result.repairs.includes('cross_reference_rebuilt');
      const { size } = needsMending ? await run('mend', { input: inputOf(bytes), destination }) : result;
      const body = { object, offset: 0, length: size };
      const { file } = await run('prepareEmbedding', { body, pages: result.pages, signing: signingFor(random) });
      await signAndCheck(file);
    },
    merge(mutant, random) {
      const merge = random.pick([['0'], ['0', '0'], ['0', '1'], ['1', '0']]);
      const sources = merge.includes('1') ? [mutant.bytes, random.pick(PARTNERS)] : [mutant.bytes];
      return packet(sources, { merge }, mutant, random);
    },
    split: (mutant, random) => packet([mutant.bytes], { split: '0', every: 1 }, mutant, random),
    verify: ({ bytes }) => run('verifySignatures', { input: inputOf(bytes), passwords }),
  };
}

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { verify, verifyLog } from '../../../src/index.ts';
import { execute } from '../../support/backend.ts';
import { filesIn, scratch } from '../../support/folders.ts';
import { exported, openIn } from '../../support/library.ts';
import { contract, makePdf, page } from '../../support/pdf.ts';

/** Sealed before a rotation, so that the verifier holds two keys. */
async function sealed() {
  const at = scratch();
  const chancery = await openIn(at);
  const seal = (name) =>
    chancery.seal(at.write(`${name}.pdf`, contract(name)), { passwords: ['secret'], evidence: at() });
  const [{ jobId }] = await seal('a');
  await chancery.keys.rotateSigning();
  await seal('b');
  const [envelope, other] = ['a', 'b'].map((name) => JSON.parse(readFileSync(at(`${name}.evidence.json`))));
  const key = await chancery.keys.export();
  const verifies = async (value) => (await verify(at.write('x.json', JSON.stringify(value)), { key }))[0].verified;
  return { at, chancery, key, jobId, envelope, otherId: other.signatures[0].keyid, verifies };
}

test('evidence and receipts verify with no keyid, but not with that of another key', async () => {
  const { chancery, jobId, envelope, otherId, verifies } = await sealed();
  const receipt = await chancery.jobs.receipt(jobId);
  for (const [keyid, expected] of [
    [undefined, true],
    ['', true],
    [otherId, false],
    ['unknown', false],
  ]) {
    const evidence = { ...envelope, signatures: [{ ...envelope.signatures[0], keyid }] };
    expect([keyid, await verifies(evidence), await verifies({ ...receipt, evidence })]).toEqual([
      keyid,
      expected,
      expected,
    ]);
  }
});

test('a checkpoint whose key hint is changed verifies neither in a receipt nor in an export', async () => {
  const { at, chancery, key, jobId, verifies } = await sealed();
  const misnamed = (note) => note.replace(/(— \S+ )(.)/, (_, name, first) => name + (first === 'A' ? 'B' : 'A'));
  const [receipt, log] = [await chancery.jobs.receipt(jobId), await exported(chancery.audit)];
  expect(await verifies({ ...receipt, checkpoint: misnamed(receipt.checkpoint) })).toBe(false);
  expect(await verifyLog(at.write('log', log), { key })).toMatchObject({ verified: true });
  expect(await verifyLog(at.write('log', misnamed(log)), { key })).toMatchObject({ verified: false });
});

test("the audit finds a stored keyid that is not the signer's", async () => {
  const { at, chancery, otherId } = await sealed();
  execute(at, `update "signerCalls" set "keyId" = '${otherId}'`);
  expect(await chancery.audit.verify()).toMatchObject({ verified: false });
});

test('a statement that the verifier could not read is not signed', async () => {
  const at = scratch();
  const decryptor = { name: 'ours', outputFormat: 1, decrypt: async () => makePdf({ objects: page() }) };
  const chancery = await openIn(at);
  const results = await chancery.seal(at.write('a.pdf', contract()), { decryptor, evidence: at('evidence') });
  expect(results).toMatchObject([{ errorClass: 'validation_failed', reason: expect.stringContaining('outputFormat') }]);
  expect(filesIn(at('evidence'))).toEqual([]);
});

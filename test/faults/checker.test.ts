import { cpSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesIn, scratch } from '../support/folders.ts';
import { openIn, watchedSigner } from '../support/library.ts';
import { single } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { check } from './checker.ts';
import { inputsIn, sceneIn } from './scene.ts';

/** A seal, a packet and a rejection, with nothing wrong. */
async function sound() {
  const at = scratch();
  for (const name of ['a', 'b', 'c']) at.write(`in/${name}.pdf`, contract(`MARKER-${name}`, 'PASS-WORD'));
  const [inputs, signer] = [inputsIn(at), watchedSigner()];
  const folders = { out: at('out'), evidence: at('evidence') };
  const chancery = await openIn(at, {}, { signer });
  await chancery.seal(at('in/a.pdf'), { passwords: ['PASS-WORD'], workspace: 'disk', ...folders });
  await chancery.packet(single(at('in/b.pdf')), { passwords: ['PASS-WORD'], ...folders });
  await chancery.seal(at('in/c.pdf'));
  await chancery.close();
  const seen = { signerCalls: signer.calls, publicKey: signer.publicKey, states: { delivered: 2, rejected: 1 } };
  return { at, scene: await sceneIn(at, { inputs, ...folders, ...seen }) };
}

test('the checker passes sound records, and names each promise that is broken in them', async () => {
  const { scene } = await sound();
  await check(scene);
  const forged = (table, change) => ({
    query: (sql) => (sql.includes(`from "${table}"`) ? change(scene.query(sql)) : scene.query(sql)),
  });
  const each = (patch) => (rows) => rows.map((row) => ({ ...row, ...patch }));
  for (const [words, change] of [
    ['is still parked', forged('jobs', each({ state: 'parked' }))],
    ['2 jobs are delivered, not 3', { states: { delivered: 3 } }],
    ['cannot have gone', forged('events', (rows) => rows.filter(({ body }) => !body.includes('"to":"purged"')))],
    ['has 2 signatures', forged('signatures', each({ keyDigest: 'same' }))],
    ['is delivered, with [0,1,1]', forged('signatures', () => [])],
    ['has an uncommitted signature', forged('signatures', () => [])],
    ['does not verify', { publicKey: watchedSigner().publicKey }],
    ['2 times, and 1 are on record', { signerCalls: [...scene.signerCalls, ...scene.signerCalls] }],
    ['is about something else', forged('jobs', each({ resultSha256: 'other' }))],
    ['still reserves', forged('attempts', each({ purgedAt: null }))],
    ['with nothing reserved', forged('attempts', each({ memoryBytes: 0 }))],
    ['is lost', { vault: [] }],
    ['object stray is on no record', { vault: [...scene.vault, 'stray'] }],
    ['message stray is on no record', { messages: [{ id: 'stray' }] }],
  ])
    await expect(check({ ...scene, ...change })).rejects.toThrow(words);
});

test('the checker names each file that should not be there, is missing or was changed', async () => {
  const { at, scene } = await sound();
  at.write('data/work/job-1/document.pdf', '');
  at.write('data/stray', readFileSync(at('out/a.pdf')));
  at.write('out/.chancery-1.tmp', '');
  cpSync(at('in/c.pdf'), at('out/a.pdf'));
  rmSync(at('evidence', filesIn(at('evidence'))[0]));
  at.write('in/a.pdf', '');
  const { message } = await check(scene).catch((error) => error);
  for (const words of [
    'job-1 is left',
    'stray holds a secret',
    '.tmp is no committed',
    'a.pdf is no committed',
    'lacks a file',
    'has no evidence file',
    'a.pdf was changed',
  ])
    expect(message).toContain(words);
});

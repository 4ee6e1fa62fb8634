import { execFileSync, spawnSync } from 'node:child_process';
import { generateKeyPairSync, sign } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openZip, writeZip } from '../../../src/core/zip.ts';
import { namer } from '../../../src/features/audit/bundle/names.ts';
import { verify } from '../../../src/index.ts';
import { scratch, sha256 } from '../../support/folders.ts';
import { contextIn, openIn } from '../../support/library.ts';
import { textIn } from '../../support/packets.ts';
import { contract } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';

const KEEP = { passwords: ['secret'], keepOriginal: true };

/** Three versions of a contract: the first withdrawn, the second signed in its PDF, and the third not kept. */
async function versions() {
  const at = scratch();
  const chancery = await openIn(at);
  async function seal(id, options) {
    writeFileSync(at('contract.pdf'), contract(id));
    writeFileSync(at('list.csv'), `file,id\ncontract.pdf,${id}\n`);
    return (await chancery.seal(at('list.csv'), { ...KEEP, ...options }))[0].jobId;
  }
  const ids = [
    await seal('C-1042', { subjects: ['Acme'] }),
    await seal('C-1042-2', { supersedes: 'C-1042', withdraw: true, embed: true, subjects: ['Other'] }),
  ];
  await chancery.keys.rotateSigning();
  ids.push(await seal('../$(C) 3', { supersedes: 'C-1042-2', keepOriginal: false }));
  await seal('unrelated');
  writeFileSync(at('public.pem'), await chancery.keys.export());
  return { at, chancery, ids };
}

async function membersOf(path) {
  const zip = await openZip(readFileSync(path), { what: 'The bundle', members: 100, inflatedBytes: 2 ** 24 });
  return new Map(await Promise.all(zip.names.map(async (name) => [name, await zip.read(name)])));
}

/** What `verify` says of a zip, and whether the steps in `readme` pass it. */
async function verdicts(at, name, readme) {
  const [{ reason }] = await verify(at(name), { key: at('public.pem') });
  rmSync(at('unpacked'), { recursive: true, force: true });
  execFileSync('unzip', ['-q', at(name), '-d', at('unpacked')]);
  const [steps] = /^\($.*^\)$/ms.exec(readme);
  const { status, stdout } = spawnSync('sh', ['-c', steps], { cwd: at('unpacked'), encoding: 'utf8' });
  return { reason, byOpenSsl: status === 0 && stdout === 'Verified\n' };
}

needing(
  'openssl',
  'unzip',
  'pdftotext',
)('a bundle has every version, says what is missing, and passes both checks', async () => {
  const { at, chancery, ids } = await versions();
  const summary = await chancery.jobs.bundle('C-1042-2', at('audit.zip'));
  expect(summary.jobs.map(({ id }) => id)).toEqual(ids);
  expect(statSync(at('audit.zip')).mode & 0o777).toBe(0o600);
  const members = await membersOf(at('audit.zip'));
  expect([...members.keys()].sort().join(' ')).toBe(
    `1-C-1042/evidence.json 1-C-1042/original.pdf 1-C-1042/receipt.json 2-C-1042-2/evidence.json
    2-C-1042-2/original.pdf 2-C-1042-2/receipt.json 2-C-1042-2/result.pdf 3-C-3/evidence.json 3-C-3/receipt.json
    README.txt SHA256SUMS SHA256SUMS.sig bundle.json certificate.pdf public-keys.pem`.replace(/\s+/g, ' '),
  );
  expect(members.get('1-C-1042/original.pdf')).toEqual(contract('C-1042'));
  expect(String(members.get('public-keys.pem'))).toBe(await chancery.keys.export());
  const readme = String(members.get('README.txt'));
  expect(await verdicts(at, 'audit.zip', readme)).toEqual({ reason: null, byOpenSsl: true });
  for (const text of [readme, textIn(at('unpacked', 'certificate.pdf'))])
    for (const words of ['C-1042-2, contract.pdf', 'WITHDRAWN', 'Its original was not kept.', ids[2]])
      expect(text).toContain(words);

  await chancery.retention.erase(ids[1]);
  expect((await chancery.jobs.bundle('acme', at('later.zip'))).jobs[1]).toMatchObject({
    name: null,
    evidence: 'included',
    originals: [{ state: 'deleted' }],
    results: [{ state: 'deleted' }],
  });
  expect(await verdicts(at, 'later.zip', readme)).toEqual({ reason: null, byOpenSsl: true });
  await expect(chancery.jobs.bundle({ subject: 'C-1042' }, at('none.zip'))).rejects.toThrow('No job has that subject');
  await expect(chancery.jobs.bundle('C-1042', at('audit.zip'))).rejects.toThrow('is not replaced');
});

needing('openssl', 'unzip')(
  'a member that is altered, removed or added fails both checks, and so does another key',
  async () => {
    const { at, chancery } = await versions();
    await chancery.jobs.bundle('C-1042', at('audit.zip'));
    const members = await membersOf(at('audit.zip'));
    const readme = String(members.get('README.txt'));
    async function repacked(change) {
      const changed = new Map(members);
      change(changed);
      writeFileSync(at('changed.zip'), await writeZip(changed, 0));
      return changed;
    }
    const judged = (change) => repacked(change).then(() => verdicts(at, 'changed.zip', readme));
    const failure = (words) => ({ reason: expect.stringContaining(words), byOpenSsl: false });

    expect(await judged(() => {})).toEqual({ reason: null, byOpenSsl: true });
    for (const [name, bytes] of members) {
      const altered = bytes.map((byte, index) => (index === 5 ? byte ^ 1 : byte));
      for (const change of [(all) => all.set(name, altered), (all) => all.delete(name)]) {
        await repacked(change);
        const [{ verified, reason }] = await verify(at('changed.zip'), { key: at('public.pem') });
        expect({ verified, reason }).toEqual({
          verified: false,
          reason: expect.stringContaining(name.replace('.sig', '')),
        });
      }
    }
    expect(await judged((all) => all.set('certificate.pdf', 'other'))).toEqual(failure('was changed'));
    expect(await judged((all) => all.delete('1-C-1042/original.pdf'))).toEqual(failure('is missing'));
    expect(await judged((all) => all.set('3-C-3/.result.pdf', 'other'))).toEqual(failure('was added'));

    const { publicKey, privateKey } = generateKeyPairSync('ed25519');
    const otherKey = publicKey.export({ type: 'spki', format: 'pem' });
    function signedAnew(all) {
      all.set('public-keys.pem', otherKey);
      const names = [...all.keys()].filter((name) => !name.startsWith('SHA256SUMS')).sort();
      const sums = Buffer.from(names.map((name) => `${sha256(all.get(name))}  ${name}\n`).join(''));
      all.set('SHA256SUMS', sums).set('SHA256SUMS.sig', sign(null, sums, privateKey));
    }
    expect(await judged(signedAnew)).toEqual(failure('not signed with this key'));
    writeFileSync(at('public.pem'), otherKey);
    expect(await judged(signedAnew)).toEqual(failure('receipt.json'));
  },
);

test('a bomb is refused unopened, and a repeated name or a cut zip fails', async () => {
  const { at, chancery } = await versions();
  await chancery.jobs.bundle('C-1042', at('audit.zip'));
  const members = await membersOf(at('audit.zip'));
  async function reasonFor(bytes) {
    writeFileSync(at('other.zip'), bytes);
    return (await verify(at('other.zip'), { key: at('public.pem') }))[0].reason;
  }
  const name = '1-C-1042/original.pdf';
  const bomb = await writeZip(new Map(members).set(name, Buffer.alloc(2 ** 23)));
  expect(await reasonFor(bomb)).toContain('larger than the bundle allows');
  // Both of its headers now claim the size that was signed.
  bomb.writeUInt32LE(members.get(name).length, bomb.indexOf(name) - 8);
  bomb.writeUInt32LE(members.get(name).length, bomb.lastIndexOf(name) - 22);
  expect(await reasonFor(bomb)).toContain(`${name} is damaged`);

  const twice = await writeZip([['README.txX', 'other'], ...members], 0);
  const renamed = Buffer.from(twice.toString('latin1').replaceAll('README.txX', 'README.txt'), 'latin1');
  expect(await reasonFor(renamed)).toMatch(/two members|changed/);
  expect(await reasonFor(readFileSync(at('audit.zip')).subarray(0, -30))).toContain('cut short');
});

test('a bundle that cannot be finished leaves no file', async () => {
  const { at, chancery } = await versions();
  const { vault, store } = await contextIn(at);
  const objects = await store.read((db) => db.selectFrom('objects').selectAll().orderBy('id').execute());
  await vault.blobs.remove(objects.find(({ role }) => role === 'artifact').id);
  mkdirSync(at('out'));
  await expect(chancery.jobs.bundle('C-1042', at('out', 'audit.zip'))).rejects.toThrow('Restore it from a backup');
  expect(readdirSync(at('out'))).toEqual([]);
});

needing('unzip', 'pdftotext')('a name that no font can draw is shown by its codes', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const subject = 'Müller \u{10FFFD}';
  await chancery.seal(at.write('a.pdf', contract()), { ...KEEP, subjects: [subject] });
  expect((await chancery.jobs.bundle({ subject }, at('audit.zip'))).name).toBe(subject);
  execFileSync('unzip', ['-q', at('audit.zip'), 'certificate.pdf', '-d', at()]);
  expect(textIn(at('certificate.pdf'))).toContain('Müller [U+10FFFD]');
});

test('the names of members are plain, and never clash', () => {
  const nameFor = namer();
  const given = ['a.pdf', 'A.pdf', 'a-2.pdf', '../a.pdf', '契約.pdf', '書類.pdf', 'Größe\n.png', 'x'.repeat(300)];
  expect(given.map((name) => nameFor('original', name))).toEqual([
    'original-a.pdf',
    'original-A-2.pdf',
    'original-a-2-2.pdf',
    'original-a-3.pdf',
    'original.pdf',
    'original-2.pdf',
    'original-Gro-e.png',
    `original-${'x'.repeat(60)}`,
  ]);
});

import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { finished } from '../http/fixtures.ts';
import { backEndOf, servers } from '../support/backend.ts';
import { scratch } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { pagesNamed } from '../support/packets.ts';
import { startPki } from '../support/pki.ts';
import { needing } from '../support/programs.ts';
import { newPrefix } from '../support/servers.js';
import { serviceIn } from '../support/service.ts';
import { startVault } from '../support/vault.ts';
import { fleetIn, rowsOf } from './support.ts';

const refusal = (reason) => ({ name: 'UsageError', message: expect.stringContaining(reason) });

test('a worker with another master key, or none, exits with status 2 and says why', async () => {
  const at = scratch();
  const { host, rows } = fleetIn(at);
  await host('first')('keys', 'export');
  const masterKeyFile = at.write('other.key', randomBytes(32).toString('hex'));
  const runs = [host('other', { masterKeyFile })('worker'), host('none', { masterKeyFile: '' })('worker')];
  expect(await Promise.all(runs)).toMatchObject([
    { status: 2, stderr: expect.stringContaining('other.key is not the master key of this installation') },
    { status: 2, stderr: expect.stringContaining('needs its master key: copy it there') },
  ]);
  expect(existsSync(at('none', 'master.key'))).toBe(false);
  expect(rows('select id from workers')).toEqual([]);
});

needing('openssl')('a worker with another signer or vault is refused for as long as the others run', async () => {
  const [at, pki] = [scratch(), await startPki()];
  onTestFinished(() => pki.close());
  const signersOf = ({ keyFile, chainFile }) => ({ school: { type: 'pem', keyFile, certificateFile: chainFile } });
  const [ours, theirs] = [signersOf(pki.issue()), signersOf(pki.issue())];
  const start = (settings = {}) => serviceIn(at, { api: false, settings: { signers: ours, ...settings } });
  const running = [await start(), await start()];

  const evidenceKey = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  for (const [settings, reason] of [
    [{ signers: theirs }, 'in its signer "school"'],
    [{ signer: 'builtin' }, 'in its default signer'],
    [{ signers: { ...ours, more: theirs.school }, signer: 'school' }, 'in its signer "more"'],
    [{ evidenceKeyFile: at.write('evidence.pem', evidenceKey) }, 'in its evidence signer'],
    [{ s3Url: newPrefix(servers.s3) }, 'in its vault'],
    [{ s3Url: undefined }, 'in its vault'],
  ])
    await expect(start(settings)).rejects.toMatchObject(refusal(reason));

  await Promise.all(running.map((service) => service.close()));
  await expect(start({ signers: theirs })).resolves.toBeDefined();
});

async function withTransit() {
  const [at, vault] = [scratch(), await startVault()];
  onTestFinished(() => vault.stop());
  for (const name of ['master', 'other']) await vault.call(`transit/keys/${name}`);
  const boxes = () => rowsOf(backEndOf(at).databaseUrl, 'select distinct left(wrapped, 9) as box from keys');
  return { at, vault, boxes, settings: { vaultServer: vault.server, masterKeyTransit: 'transit/master' } };
}

needing('vault')('a master key in Transit is on no host, is needed by all, and rotates', async () => {
  const { at, vault, boxes, settings } = await withTransit();
  const service = await serviceIn(at, { settings: { ...settings, lease: '2s' } });
  const app = await service.as('submitter');
  const { id } = await finished(app);
  expect([existsSync(at('data', 'master.key')), boxes()]).toEqual([false, [{ box: 'vault:v1:' }]]);

  await expect(openIn(at)).rejects.toMatchObject(refusal('Set masterKeyTransit'));
  await expect(openIn(at, { ...settings, masterKeyTransit: 'transit/other' })).rejects.toMatchObject(
    refusal('needs the master key that the installation was made with'),
  );
  await vault.whileSealed(async () => {
    await expect(openIn(at, settings)).rejects.toMatchObject({ errorClass: 'unavailable' });
    expect((await app(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).status).toBe(200);
  });

  await (await openIn(at, { ...settings, lease: '2s' })).keys.rotateMaster();
  expect(boxes()).toEqual([{ box: 'vault:v2:' }]);
  await vault.call('transit/keys/master/config', { min_decryption_version: 2 });
  await service.close();
  const next = await (await serviceIn(at, { settings })).as('submitter');
  expect((await next(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).status).toBe(200);
});

needing('vault')('one rotation moves a master key from its file into Transit, with the workers stopped', async () => {
  const { at, boxes, settings } = await withTransit();
  const service = await serviceIn(at);
  const { id } = await finished(await service.as('submitter'));
  await expect(serviceIn(at, { settings })).rejects.toMatchObject(refusal('in its master key'));
  const operator = await openIn(at, settings);
  await expect(operator.keys.rotateMaster()).rejects.toMatchObject(refusal('in its master key'));
  await service.close();

  await operator.keys.rotateMaster();
  expect(boxes()).toEqual([{ box: 'vault:v2:' }]);
  rmSync(at('data', 'master.key'));
  const app = await (await serviceIn(at, { settings })).as('submitter');
  expect((await app(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).status).toBe(200);
});

test('a command on a host with another vault is refused, and signs nothing', async () => {
  const at = scratch();
  const { host, rows } = fleetIn(at);
  const seal = (chancery, name) => chancery('seal', at.write(`${name}.pdf`, pagesNamed(name, 1)), '--embed');
  expect(await seal(host('first'), 'a')).toMatchObject({ status: 0 });
  const stray = await seal(host('second', { s3Url: '' }), 'b');
  expect(stray).toMatchObject({ status: 2, stderr: expect.stringContaining('Check s3Url') });
  expect(rows('select id from jobs')).toHaveLength(1);
});

test('a worker that lacks a rotated master key says so, and works again once it has the file', async () => {
  const at = scratch();
  const { host } = fleetIn(at);
  const copy = () => at.write('copy.key', readFileSync(at('master.key')));
  const first = host('first');
  const api = await first.api();
  const { output } = await host('second', { masterKeyFile: copy() }).worker();
  await first('keys', 'rotate', 'master');
  await expect.poll(() => output.stderr).toContain('"during":"master key"');
  copy();
  expect(await finished(api)).toMatchObject({ state: 'delivered' });
});

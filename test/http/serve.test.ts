import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { get } from 'node:https';
import { connect, Server } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { uploadsBegun } from '../support/backend.ts';
import { commandIn, jsonLines } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { needing } from '../support/programs.ts';
import { callerOf, served, serviceIn } from '../support/service.ts';
import { encoded, packetForm, started } from './fixtures.ts';

needing('openssl')('with a certificate, the service speaks TLS', async () => {
  const at = scratch();
  const tls = { certificateFile: at('cert.pem'), keyFile: at('key.pem') };
  const making = 'req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync('openssl', [...making, '-keyout', tls.keyFile, '-out', tls.certificateFile], { stdio: 'ignore' });
  const { url } = await serviceIn(at, { settings: { tls } });
  const [response] = await once(get(`${url}/healthz`, { ca: readFileSync(tls.certificateFile) }), 'response');
  expect(response.headers['strict-transport-security']).toContain('max-age');
  expect(await json(response)).toEqual({ status: 'ok' });
  await expect(fetch(`${url.replace('https', 'http')}/healthz`)).rejects.toThrow();
  const wrong = { tls: { ...tls, keyFile: tls.certificateFile } };
  await expect(serviceIn(at, { settings: wrong })).rejects.toThrow('cannot be used');
});

test('a host beyond loopback without TLS, or a proxy without publicUrl, is refused before anything listens', async () => {
  const listen = vi.spyOn(Server.prototype, 'listen').mockImplementation(() => {
    throw new Error('It tried to listen.');
  });
  onTestFinished(() => listen.mockRestore());
  for (const host of ['0.0.0.0', '::'])
    await expect(serviceIn(scratch(), { settings: { host } })).rejects.toThrow('needs TLS');
  await expect(serviceIn(scratch(), { settings: { tlsProxy: true } })).rejects.toThrow('Set publicUrl');
  expect(listen).not.toHaveBeenCalled();
});

test('/docs loads all that it needs from the service, over plain HTTP too', async () => {
  const { anyone, url } = await started();
  const page = await anyone('GET /docs');
  const assets = [...String(page.bytes).matchAll(/(?:src|href)="([^"]+)"/g)].map(
    ([, to]) => new URL(to, `${url}/docs`),
  );
  expect(assets.length).toBeGreaterThan(2);
  for (const asset of assets) {
    expect(asset.origin).toBe(url);
    expect((await anyone(`GET ${asset}`)).status).toBe(200);
  }
  expect(page.headers.get('content-security-policy')).not.toMatch(/upgrade-insecure-requests|https:|swagger\.io/);
  expect((await anyone('GET /docs/json')).body.paths).toEqual((await anyone('GET /openapi.json')).body.paths);
});

async function running(...flags) {
  const at = scratch();
  const chancery = commandIn(at);
  const token = (await chancery('tokens', 'create', '--role', 'submitter')).stdout.trim();
  const { run, url } = await served(chancery, ...flags);
  return { at, chancery, run, url, app: callerOf(url, token) };
}

test('serve --no-worker leaves its jobs to a worker, and both end with status 0', async () => {
  const { chancery, run, app } = await running('--no-worker');
  const { id } = (await app('POST /v1/packets', packetForm())).body;
  const worker = chancery('worker');
  expect((await app.settled(id)).state).toBe('delivered');
  expect((await app(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).status).toBe(200);
  for (const { child } of [run, worker]) child.kill('SIGTERM');
  const ends = await Promise.all([run, worker]);
  expect(ends.map(({ status }) => status)).toEqual([0, 0]);
  expect(ends.map(({ stderr }) => jsonLines(stderr).some(({ to }) => to === 'delivered'))).toEqual([false, true]);
});

test('a drain waits for neither a connection that was never used nor an idle one', async () => {
  const { url, close } = await started({ settings: { drainTime: '1h' } });
  const unused = connect(new URL(url).port, '127.0.0.1').resume();
  await once(unused, 'connect');
  const [response] = await once(request(`${url}/healthz`, { agent: new Agent({ keepAlive: true }) }).end(), 'response');
  await json(response);
  await Promise.all([close(), once(unused, 'close')]);
  expect(unused.bytesRead).toBe(0);
});

test('SIGTERM lets an upload finish, and ends with status 0', async () => {
  const { at, chancery, run, url, app } = await running();
  const { bytes, headers } = await encoded(packetForm(), app);
  const upload = request(`${url}/v1/packets`, { method: 'POST', headers });
  upload.write(bytes.subarray(0, -200));
  await expect.poll(() => uploadsBegun(at)).toBe(1);
  run.child.kill('SIGTERM');
  await expect.poll(() => run.output.stderr).toContain('draining');
  const [response] = await once(upload.end(bytes.subarray(-200)), 'response');
  expect([response.statusCode, response.headers.connection]).toEqual([202, 'close']);
  const { id } = await json(response);
  expect((await run).status).toBe(0);
  const next = await served(chancery);
  expect((await callerOf(next.url, app.token).settled(id)).state).toBe('delivered');
});

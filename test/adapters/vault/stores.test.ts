import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { s3Blobs } from '../../../src/adapters/vault/s3.ts';
import { scratch } from '../../support/folders.ts';
import { contextIn, openIn } from '../../support/library.ts';
import { pagesNamed, single } from '../../support/packets.ts';

const tagged = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('');
const fault = (status, Code) => [status, tagged({ Error: tagged({ Code }) })];
const listing = (root, entries = []) => [200, tagged({ [root]: tagged({ IsTruncated: false }) + entries.join('') })];

/** A bucket without versions, whose listing of them is empty. */
const PLAIN = {
  listVersions: () => listing('ListVersionsResult'),
  remove(objects, key) {
    objects.delete(key);
    return [204];
  },
};

/** A versioned bucket, as the reference of Google Cloud Storage's XML API has it under "versions" and "generation". */
const GOOGLE = {
  headersOf: ({ generation }) => ({ 'x-goog-generation': `${generation}` }),
  listVersions: (found) =>
    listing(
      'ListBucketResult',
      found.map(([Key, { generation, isLive }]) =>
        tagged({ Version: tagged({ Key, Generation: generation, IsLatest: isLive }) }),
      ),
    ),
  remove(objects, key, query) {
    const object = objects.get(key);
    if (query.has('generation') ? query.get('generation') !== `${object?.generation}` : !object?.isLive)
      return fault(404, 'NoSuchKey');
    if (query.has('generation')) objects.delete(key);
    else object.isLive = false;
    return [204];
  },
};

/** An object store on loopback. `documents()` gives the keys that still have bytes, in any version. */
async function objectStore(kind) {
  const at = scratch();
  for (const [name, value] of Object.entries({
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: at('config'),
    AWS_SHARED_CREDENTIALS_FILE: at('credentials'),
    AWS_REGION: undefined,
    AWS_PROFILE: undefined,
  }))
    vi.stubEnv(name, value);
  const [objects, regions] = [new Map(), new Set()];
  let generation = 1360887697105000;

  function answer({ method, url, headers }, bytes) {
    const { pathname, searchParams: query } = new URL(url, 'http://127.0.0.1');
    const key = pathname.replace(/^\/bucket\/?/, '');
    regions.add(headers.authorization.split('/')[2]);
    if (query.has('uploads')) return listing('ListMultipartUploadsResult');
    if (query.has('versions'))
      return kind.listVersions([...objects].filter(([name]) => name.startsWith(query.get('prefix'))));
    if (!key) return listing('ListBucketResult');
    if (method === 'DELETE') return kind.remove(objects, key, query);
    if (method === 'PUT') {
      if (kind.isReadOnly) return fault(403, 'AccessDenied');
      objects.set(key, { bytes, generation: generation++, isLive: true });
      return [200];
    }
    if (!objects.get(key)?.isLive) return fault(404, 'NoSuchKey');
    const [start, end] = headers.range?.match(/\d+/g).map(Number) ?? [0, Infinity];
    const object = objects.get(key);
    return [headers.range ? 206 : 200, object.bytes.subarray(start, end + 1), kind.headersOf?.(object)];
  }
  const server = createServer(async (request, response) => {
    const [status, body, headers] = answer(request, await buffer(request));
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    vi.unstubAllEnvs();
  });
  const s3Url = `s3://key:secret@bucket/ours?endpoint=http://127.0.0.1:${server.address().port}`;
  return {
    at,
    s3Url,
    regions,
    objects,
    documents: () => [...objects.keys()].filter((key) => !key.includes('/chancery-')),
  };
}

async function erasedFrom(kind) {
  const { at, s3Url, documents } = await objectStore(kind);
  const chancery = await openIn(at, { s3Url });
  const [{ jobId }] = await chancery.packet(single(at.write('a.pdf', pagesNamed('a', 1))));
  expect(documents()).toHaveLength(1);
  return { ...(await chancery.retention.erase(jobId)), left: documents() };
}

test.each([
  ['a store that lists no versions', PLAIN],
  ['Google Cloud Storage', GOOGLE],
])('an erased document is gone from %s', async (_, kind) => {
  expect(await erasedFrom(kind)).toMatchObject({ left: [], remaining: [] });
});

test.each([
  ['a store that lists no versions', PLAIN],
  ['Google Cloud Storage', GOOGLE],
])('the marks of the journal are replaced in %s without a listing of versions', async (_, kind) => {
  const [listVersions, remove] = [vi.fn(kind.listVersions), vi.fn(kind.remove)];
  const { at, s3Url, objects } = await objectStore({ ...kind, listVersions, remove });
  const { journal } = await contextIn(at, { settings: { s3Url } });
  const chancery = await openIn(at, { s3Url });
  await chancery.backups.create(at('backup'));
  const first = await journal.markedEnd();
  listVersions.mockClear();
  await chancery.seal(at.write('a.pdf', pagesNamed('a', 1)));
  await chancery.close();

  expect((await journal.markedEnd()) > first).toBe(true);
  expect(listVersions).not.toHaveBeenCalled();
  expect([...objects].filter(([, { isLive }]) => !isLive)).toEqual([]);
  const removals = remove.mock.calls.filter(([, key]) => key.includes('/0-end-'));
  expect(new Set(removals.map(([, , query]) => query.has('generation')))).toEqual(new Set([kind === GOOGLE]));
});

test('a store that answers a deletion and keeps the object still owes it', async () => {
  expect(await erasedFrom({ ...PLAIN, remove: () => [204] })).toMatchObject({
    left: { length: 1 },
    remaining: [{ layer: 'vault', state: 'deleting', error: 'unavailable' }],
  });
});

test('a check leaves no version of its probe, and lists none', async () => {
  const [listVersions, remove] = [vi.fn(GOOGLE.listVersions), vi.fn(GOOGLE.remove)];
  const { at, s3Url, objects } = await objectStore({ ...GOOGLE, listVersions, remove });
  await s3Blobs(s3Url, at('spool'), 1000).check();
  expect([objects.size, remove.mock.calls.length, listVersions.mock.calls.length]).toEqual([0, 1, 0]);
});

test('a bucket that takes no write fails its check', async () => {
  const { at, s3Url } = await objectStore({ ...PLAIN, isReadOnly: true });
  const { vault } = await contextIn(at, { settings: { s3Url } });
  await expect(vault.blobs.check()).rejects.toMatchObject({
    errorClass: 'unavailable',
    message: expect.stringContaining('AccessDenied'),
  });
});

test.each([
  ['the URL', '&region=ap-south-1', 'eu-north-1', 'ap-south-1'],
  ['the AWS configuration', '', 'eu-north-1', 'eu-north-1'],
  ['the default', '', undefined, 'us-east-1'],
])('requests are signed for the region of %s', async (_, parameter, configured, expected) => {
  const { at, s3Url, regions } = await objectStore(PLAIN);
  if (configured) at.write('config', `[default]\nregion = ${configured}\n`);
  await (await contextIn(at, { settings: { s3Url: s3Url + parameter } })).vault.blobs.check();
  expect([...regions]).toEqual([expected]);
});

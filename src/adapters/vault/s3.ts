import { Readable } from 'node:stream';
import { S3, S3ServiceException } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from '@smithy/core/config';
import { codeOf, JobError } from '../../core/errors.ts';
import { bucketOf } from '../../core/settings/storage.ts';
import { type Blobs, type Chunks, PROBE } from './blobs.ts';
import { damaged } from './frames.ts';
import { useGenerations } from './generations.ts';
import { spool } from './spool.ts';

/** Ten thousand parts make 80 GiB, and an upload holds about three at a time. */
const PART_BYTES = 8 * 2 ** 20;

/** A store charges for writes, so one that succeeded answers for this long. */
const WRITE_TRUSTED_FOR = 30_000;

const statusOf = (error: unknown) => (error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined);

/** Refusals count as outages too: a key or a policy is mended in the store, and no job is at fault. */
function rethrow(error: unknown): never {
  if (error instanceof JobError) throw error;
  const { name } = error as Error;
  if (name === 'NoSuchKey') throw damaged({ cause: error });
  const why = name === 'Error' ? codeOf(error) : [statusOf(error) ?? [], name].flat().join(' ');
  throw new JobError('unavailable', `The object store is unavailable (${why}). Check it, its credentials, and s3Url.`, {
    cause: error,
  });
}

/** Some stores have no versions, or cannot list unfinished uploads. */
const unlessUnimplemented = (error: unknown) => (statusOf(error) === 501 ? undefined : Promise.reject(error));

const isMissing = (error: unknown) => (error as Error).name === 'NoSuchKey';

/** AWS_REGION, or the profile's. The SDK's own last resort asks the instance's metadata, and fails elsewhere. */
const configuredRegion = () =>
  loadConfig({ ...NODE_REGION_CONFIG_OPTIONS, default: 'us-east-1' }, NODE_REGION_CONFIG_FILE_OPTIONS);

/** No object is given an ACL, so each is private to the bucket's owner. */
export function s3Blobs(url: string, spoolFolder: string, spoolLifetime: number): Blobs {
  const { bucket: Bucket, prefix, endpoint, region, credentials } = bucketOf(url);
  // package.json holds the SDK at a version that supports Node 20, and its notice would break up the log's JSON.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const s3 = new S3({
    endpoint,
    region: region ?? configuredRegion(),
    credentials,
    ignoreConfiguredEndpointUrls: true,
    forcePathStyle: endpoint !== undefined,
    // Each frame is authenticated already, and not every store knows the SDK's newer checksums.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: {
      connectionTimeout: 15_000,
      socketTimeout: 60_000,
      httpAgent: { maxSockets: 256 },
      httpsAgent: { maxSockets: 256 },
    },
  });

  useGenerations(s3);
  const location = `s3://${Bucket}/${prefix}`;
  let writtenAt = -Infinity;

  async function put(id: string, chunks: Chunks): Promise<void> {
    let fault: unknown;
    const Body = Readable.from(chunks, { objectMode: false }).on('error', (error) => {
      fault = error;
    });
    const upload = new Upload({
      client: s3,
      params: { Bucket, Key: prefix + id, Body },
      partSize: PART_BYTES,
      queueSize: 2,
    });
    await upload.done().catch((error) => {
      if (error === fault) throw error;
      writtenAt = -Infinity;
      rethrow(error);
    });
    writtenAt = performance.now();
  }

  async function* get(id: string, Range?: string): AsyncGenerator<Buffer> {
    try {
      yield* (await s3.getObject({ Bucket, Key: prefix + id, Range })).Body as Readable;
    } catch (error) {
      if (statusOf(error) !== 416) rethrow(error);
    }
  }

  /** None, or one. It is a GET, since the answer to a HEAD does not tell a missing key from a missing bucket. */
  async function currentVersion(Key: string): Promise<(string | undefined)[]> {
    try {
      const { Body, VersionId } = await s3.getObject({ Bucket, Key, Range: 'bytes=0-0' });
      await Body?.transformToByteArray();
      return [VersionId];
    } catch (error) {
      if (isMissing(error)) return [];
      if (statusOf(error) === 416) return [undefined];
      throw error;
    }
  }

  /** An empty listing proves nothing: some stores list no versions of a bucket that keeps none. */
  async function versionsOf(Key: string): Promise<(string | undefined)[]> {
    const listed = await s3.listObjectVersions({ Bucket, Prefix: Key }).catch(unlessUnimplemented);
    const versions = [...(listed?.Versions ?? []), ...(listed?.DeleteMarkers ?? [])].filter((each) => each.Key === Key);
    return versions.length > 0 ? versions.map(({ VersionId }) => VersionId) : currentVersion(Key);
  }

  async function remove(Key: string): Promise<void> {
    const unfinished = await s3.listMultipartUploads({ Bucket, Prefix: Key }).catch(unlessUnimplemented);
    for (const { UploadId } of unfinished?.Uploads ?? []) await s3.abortMultipartUpload({ Bucket, Key, UploadId });
    await removeVersions(Key, versionsOf);
  }

  async function removeVersions(Key: string, find: typeof versionsOf): Promise<void> {
    const deleted = new Set<string | undefined>();
    for (let left = await find(Key); left.length > 0; left = await find(Key)) {
      if (left.some((version) => deleted.has(version)))
        throw new JobError('unavailable', 'The object store still has an object that it was told to delete. Check it.');
      for (const VersionId of left) {
        await s3.deleteObject({ Bucket, Key, VersionId }).catch((error) => isMissing(error) || Promise.reject(error));
        deleted.add(VersionId);
      }
    }
  }

  async function identify(): Promise<string> {
    await s3.listObjectsV2({ Bucket, Prefix: prefix, MaxKeys: 1 }).catch(rethrow);
    return location;
  }

  return {
    location,
    isRemote: true,
    put,
    has: async (id) => (await currentVersion(prefix + id).catch(rethrow)).length > 0,
    get: (id, start, end) => get(id, `bytes=${start}-${end - 1}`),
    remove: (id, only) => (only ? removeVersions(prefix + id, currentVersion) : remove(prefix + id)).catch(rethrow),
    async list() {
      const ids: string[] = [];
      for (let ContinuationToken: string | undefined; ; ) {
        const page = await s3.listObjectsV2({ Bucket, Prefix: prefix, ContinuationToken }).catch(rethrow);
        ids.push(...(page.Contents ?? []).map(({ Key = '' }) => Key.slice(prefix.length)));
        ContinuationToken = page.NextContinuationToken;
        if (!ContinuationToken) return ids;
      }
    },
    async check() {
      await identify();
      if (performance.now() - writtenAt < WRITE_TRUSTED_FOR) return;
      await put(PROBE, [Buffer.alloc(1)]);
      // Another process may have written it again, and then removes it.
      await removeVersions(prefix + PROBE, currentVersion).catch(() => {});
    },
    identify,
    files: spool(spoolFolder, spoolLifetime, { put, whole: get }),
  };
}

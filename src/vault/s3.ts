import { Readable } from 'node:stream';
import { S3, S3ServiceException } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { bucketOf } from '../config/storage.ts';
import { codeOf, JobError } from '../lifecycle/errors.ts';
import type { Blobs, Chunks } from './blobs.ts';
import { damaged } from './frames.ts';
import { spool } from './spool.ts';

/** Ten thousand parts make 80 GiB, and an upload holds about three at a time. */
const PART_BYTES = 8 * 2 ** 20;

const statusOf = (error: unknown) => (error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined);

/** Refusals count as outages too: a key or a policy is mended in the store, and no job is at fault. */
function rethrow(error: unknown): never {
  const { name } = error as Error;
  if (name === 'NoSuchKey') throw damaged();
  const why = name === 'Error' ? codeOf(error) : [statusOf(error) ?? [], name].flat().join(' ');
  throw new JobError('unavailable', `The object store is unavailable (${why}). Check it, its credentials, and s3Url.`);
}

/** Some stores have no versions, or cannot list unfinished uploads. */
const unlessUnimplemented = (error: unknown) => (statusOf(error) === 501 ? undefined : Promise.reject(error));

/** No object is given an ACL, so each is private to the bucket's owner. */
export function s3Blobs(url: string, spoolFolder: string, spoolLifetime: number): Blobs {
  const { bucket: Bucket, prefix, endpoint, region, credentials } = bucketOf(url);
  // package.json holds the SDK at a version that supports Node 20, and its notice would break up the log's JSON.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const s3 = new S3({
    endpoint,
    region: region ?? process.env.AWS_REGION ?? 'us-east-1',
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
    await upload.done().catch((error) => (error === fault ? Promise.reject(error) : rethrow(error)));
  }

  async function* get(id: string, Range?: string): AsyncGenerator<Buffer> {
    try {
      yield* (await s3.getObject({ Bucket, Key: prefix + id, Range })).Body as Readable;
    } catch (error) {
      if (statusOf(error) !== 416) rethrow(error);
    }
  }

  async function remove(Key: string): Promise<void> {
    const unfinished = await s3.listMultipartUploads({ Bucket, Prefix: Key }).catch(unlessUnimplemented);
    for (const { UploadId } of unfinished?.Uploads ?? []) await s3.abortMultipartUpload({ Bucket, Key, UploadId });
    for (let isTruncated = true; isTruncated; ) {
      const listed = await s3.listObjectVersions({ Bucket, Prefix: Key }).catch(unlessUnimplemented);
      const versions = listed
        ? [...(listed.Versions ?? []), ...(listed.DeleteMarkers ?? [])]
        : [{ Key, VersionId: undefined }];
      for (const { VersionId } of versions.filter((version) => version.Key === Key))
        await s3.deleteObject({ Bucket, Key, VersionId });
      isTruncated = listed?.IsTruncated ?? false;
    }
  }

  return {
    put,
    get: (id, start, end) => get(id, `bytes=${start}-${end - 1}`),
    remove: (id) => remove(prefix + id).catch(rethrow),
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
      await s3.listObjectsV2({ Bucket, Prefix: prefix, MaxKeys: 1 }).catch(rethrow);
      return `s3://${Bucket}/${prefix}`;
    },
    files: spool(spoolFolder, spoolLifetime, { put, whole: get }),
  };
}

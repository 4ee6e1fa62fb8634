import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { S3 } from '@aws-sdk/client-s3';

const GENERATION = 'generation:';

/**
 * Google Cloud Storage lists a version as `<Generation>`, and names the one that it serves in `x-goog-generation`.
 * The SDK drops both. It deletes one by `?generation=`: without that, a versioned bucket keeps the object as a
 * noncurrent version. This passes a generation through the SDK as a version id.
 */
export function useGenerations({ middlewareStack }: S3): void {
  middlewareStack.add(
    (next, { commandName }) =>
      async (args) => {
        const result = await next(args);
        const response = result.response as { body: Readable | Buffer; headers: Record<string, string> };
        const generation = response.headers['x-goog-generation'];
        if (generation) response.headers['x-amz-version-id'] = GENERATION + generation;
        if (commandName !== 'ListObjectVersionsCommand') return result;
        const xml = await text(response.body as Readable);
        response.body = Buffer.from(
          xml.replace(/<Generation>(\d+)<\/Generation>/g, `<VersionId>${GENERATION}$1</VersionId>`),
        );
        return result;
      },
    { step: 'deserialize', priority: 'low' },
  );
  middlewareStack.add(
    (next) => (args) => {
      const request = args.request as { query: Record<string, string> };
      const { versionId, ...rest } = request.query;
      if (versionId?.startsWith(GENERATION))
        request.query = { ...rest, generation: versionId.slice(GENERATION.length) };
      return next(args);
    },
    { step: 'build' },
  );
}

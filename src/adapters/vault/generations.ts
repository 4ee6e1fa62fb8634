import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { S3 } from '@aws-sdk/client-s3';

const GENERATION = 'generation:';

/**
 * Google Cloud Storage lists a version as `<Generation>`, which the SDK drops, and deletes one by `?generation=`.
 * Without that parameter, a versioned bucket keeps the object as a noncurrent version. This passes a generation
 * through the SDK as a version id.
 */
export function useGenerations({ middlewareStack }: S3): void {
  middlewareStack.add(
    (next, { commandName }) =>
      async (args) => {
        const result = await next(args);
        if (commandName !== 'ListObjectVersionsCommand') return result;
        const response = result.response as { body: Readable | Buffer };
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

import type { Input } from '../../adapters/threads/input.ts';
import type { Failure } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { filesOf } from '../../kinds/packet/inputs.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { imagePath, outlineReader, withImages } from '../letters.ts';
import type { LocalPacket } from './packets.ts';

/** Gives a packet with its letters' images, and what each of its files is, or why it cannot be read. */
export type Examiner = (local: LocalPacket) => Promise<{ request: Packet; inputs: (Input | Failure)[] }>;

export function examiner(context: Context, signal: AbortSignal): Examiner {
  const { pool, settings } = context;
  const readOutline = outlineReader(context, signal);
  const fingerprints = async (paths: string[]) =>
    paths.length === 0 ? [] : pool.run('fingerprints', { paths, maxSize: settings.maxFileSize }, { signal });

  return async ({ packet, path, paths }) => {
    const documents = await fingerprints(paths);
    const request = await withImages(
      packet,
      (index) => {
        const input = documents[index];
        return input && 'sha256' in input ? readOutline(input, 'markdown') : undefined;
      },
      (document, name) => imagePath(path, document, name),
    );
    const images = filesOf(request).flatMap(({ document, image }) =>
      image === undefined ? [] : imagePath(path, document, image),
    );
    return { request, inputs: [...documents, ...(await fingerprints(images))] };
  };
}

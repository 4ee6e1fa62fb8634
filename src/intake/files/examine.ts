import type { Context } from '../../engine/context.ts';
import { filesOf } from '../../kinds/packet/inputs.ts';
import { imagePath, outlineReader, withImages } from '../letters.ts';
import type { Examined } from '../planned.ts';
import type { LocalPacket } from './packets.ts';

type Examiner = (local: LocalPacket) => Promise<Examined>;

/** With `remembers`, a file that several packets share is read once. */
export function examiner(context: Context, signal: AbortSignal, { remembers = false } = {}): Examiner {
  const { pool, settings } = context;
  const readOutline = outlineReader(context, signal);
  const read = async (paths: string[]) =>
    paths.length === 0 ? [] : pool.run('fingerprints', { paths, maxSize: settings.maxFileSize }, { signal });
  const known = new Map<string, ReturnType<typeof read>>();
  async function fingerprints(paths: string[]) {
    if (!remembers) return read(paths);
    for (const path of paths) known.set(path, known.get(path) ?? read([path]));
    return (await Promise.all(paths.map((path) => known.get(path) ?? []))).flat();
  }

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

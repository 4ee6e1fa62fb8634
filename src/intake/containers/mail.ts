import type { Pool } from '../../adapters/threads/pool.ts';
import type { Bytes } from './bytes.ts';
import { CONTAINER_LIMITS, type Container, type Entry, pastLimit } from './container.ts';

/** A thread parses it, under the limits of time and memory that a PDF has. */
export async function openMailContainer(source: Bytes, pool: Pool, signal: AbortSignal): Promise<Container> {
  const { mailBytes } = CONTAINER_LIMITS;
  if (source.size > mailBytes) throw pastLimit(`is a mail of more than ${mailBytes / 2 ** 20} MiB`);
  const bytes = await source.read(0, source.size);
  const { sender, attachments } = await pool
    .run('parseMail', { bytes }, { bytes: bytes.length, signal })
    .finally(() => bytes.fill(0));
  const entries = attachments.map(
    ({ name, content }): Entry => ({ name, size: content.length, read: (_, consume) => consume([content]) }),
  );
  function close(): void {
    for (const { content } of attachments) content.fill(0);
    source.close();
  }
  return { entries, sender, close };
}

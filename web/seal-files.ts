import { formOf } from '../src/client/forms.ts';
import type { NewBatch } from '../src/core/api/resources.ts';
import { plural } from './format.ts';
import { withProgress } from './progress.ts';
import { messageOf, type Session } from './session.ts';
import { type Chosen, type Skipped, setUpload } from './upload.ts';

interface Sealing {
  files: Chosen[];
  passwords: string[];
  embed: boolean;
  unpack: boolean;
  /** What the browser has left out already. */
  skipped: Skipped[];
}

export const isContainer = (path: string): boolean => /\.(zip|eml)$/i.test(path);

/** Uploads one batch, and tells of its progress and its end through `setUpload`. */
export async function sealFiles(session: Session, { files, passwords, embed, unpack, skipped }: Sealing) {
  const stopper = new AbortController();
  const { signal } = stopper;
  function cancel() {
    stopper.abort();
    setUpload({ state: 'cancelled', files });
  }
  const onProgress = (share: number) => signal.aborted || setUpload({ state: 'sending', files, share, cancel });
  onProgress(0);
  try {
    if ((await findUnreadable(files)).length > 0) throw new Error('A file could not be read. Try again.');
    const documents = Object.fromEntries(files.map(({ path }) => [path, { reference: path }]));
    const parts = files.map(({ file, path }): [string, File, string] => ['file', file, path]);
    const body = formOf('batch', { embed, unpack, documents }, parts, passwords);
    // Whoever drops a rejected file again, say with the right password, wants another try.
    const batch = await session.post<NewBatch>('batches', withProgress(body, onProgress), { resubmit: true }, signal);
    const isSeen = location.hash.startsWith('#/seal');
    setUpload({ state: 'done', files: [], batchId: batch.id, skipped: skipped.concat(batch.skipped ?? []), isSeen });
    if (isSeen) location.hash = `#/batches/${batch.id}`;
  } catch (cause) {
    // A browser reports a file that has gone as it does a service that has.
    const unreadable = signal.aborted ? [] : await findUnreadable(files);
    if (signal.aborted) return;
    const [first, ...more] = unreadable;
    const others = more.length > 0 ? ` and ${plural(more.length, 'other file')}` : '';
    const error = first ? `${first.path}${others} can no longer be read, so nothing was sealed.` : messageOf(cause);
    setUpload({ state: 'failed', files, error, unreadable });
  }
}

const AT_ONCE = 100;

async function findUnreadable(files: Chosen[]): Promise<Chosen[]> {
  const unreadable: Chosen[] = [];
  const tryOne = (chosen: Chosen) =>
    chosen.file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => unreadable.push(chosen));
  for (let start = 0; start < files.length; start += AT_ONCE)
    await Promise.all(files.slice(start, start + AT_ONCE).map(tryOne));
  return unreadable;
}

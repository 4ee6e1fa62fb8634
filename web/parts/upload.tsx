import { useEffect } from 'preact/hooks';
import { count, plural } from '../format.ts';
import { usePlace } from '../place.ts';
import { forgetUpload, type Skipped, useUpload } from '../upload.ts';
import { Failure } from './layout.tsx';

/** Stands above every view: the progress of an upload, and its end if the user is elsewhere by then. */
export function UploadNotice() {
  const upload = useUpload();
  const { view } = usePlace();
  const isSending = upload?.state === 'sending';
  useEffect(() => forgetUpload, []);
  useEffect(() => {
    const warn = (event: Event) => isSending && event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [isSending]);

  if (upload?.state === 'sending') {
    const { files, share, cancel } = upload;
    const percent = Math.floor(100 * share);
    function stop() {
      cancel();
      document.querySelector('main')?.focus();
    }
    return (
      <section class="card padded upload" aria-label="Upload">
        <label>
          {share < 1 ? `Uploading ${plural(files.length, 'file')}: ${percent}%` : 'Uploaded. Making the batch…'}
          <progress max={100} value={percent} />
        </label>
        {share < 1 && (
          <button type="button" onClick={stop}>
            Cancel the upload
          </button>
        )}
      </section>
    );
  }
  if (upload?.state === 'done' && !upload.isSeen)
    return (
      <p class="notice good" role="status">
        The upload has ended. <a href={`#/batches/${upload.batchId}`}>Open its batch</a>
      </p>
    );
  if (upload?.state !== 'failed' || view === 'seal') return null;
  return (
    <Failure>
      The upload failed. {upload.error} <a href="#/seal">Back to its files</a>
    </Failure>
  );
}

const MOST_SKIPPED = 200;

export function SkippedFiles({ skipped }: { skipped: Skipped[] }) {
  if (skipped.length === 0) return null;
  return (
    <details class="card padded skipped" open={skipped.length <= 5}>
      <summary>{plural(skipped.length, 'file')} skipped</summary>
      <ul>
        {skipped.slice(0, MOST_SKIPPED).map(({ name, reason }, index) => (
          <li key={index}>
            <bdi>{name}</bdi> <small>{reason}</small>
          </li>
        ))}
        {skipped.length > MOST_SKIPPED && <li>And {count(skipped.length - MOST_SKIPPED)} more.</li>}
      </ul>
    </details>
  );
}

import { useEffect, useState } from 'preact/hooks';

export interface Skipped {
  name: string;
  reason: string;
}

export interface Chosen {
  file: File;
  path: string;
  /** As it was when the file was dropped. */
  size: number;
}

/** The tab's latest upload. It is kept outside the Seal view, which the user may leave meanwhile. */
export type Upload = { files: Chosen[] } & (
  | { state: 'sending'; share: number; cancel(): void }
  | { state: 'cancelled' }
  | { state: 'failed'; error: string; unreadable: Chosen[] }
  | { state: 'done'; batchId: string; skipped: Skipped[]; isSeen: boolean }
);

const changes = new EventTarget();
let latest: Upload | undefined;

export function setUpload(upload: Upload | undefined): void {
  latest = upload;
  changes.dispatchEvent(new Event('change'));
}

export function useUpload(): Upload | undefined {
  const [, setShown] = useState(latest);
  useEffect(() => {
    const follow = () => setShown(latest);
    changes.addEventListener('change', follow);
    follow();
    return () => changes.removeEventListener('change', follow);
  }, []);
  return latest;
}

/** For signing out: the next person must see nothing of it. */
export function forgetUpload(): void {
  if (latest?.state === 'sending') latest.cancel();
  setUpload(undefined);
}

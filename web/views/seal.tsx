import { useRef, useState } from 'preact/hooks';
import type { Limits } from '../../src/core/api/resources.ts';
import { bytes, count, plural } from '../format.ts';
import { useLive } from '../live.ts';
import { Drop, pathOf } from '../parts/drop.tsx';
import { Icon } from '../parts/icon.tsx';
import { Failure, Page } from '../parts/layout.tsx';
import { SkippedFiles } from '../parts/upload.tsx';
import { isContainer, sealFiles } from '../seal-files.ts';
import { useSession } from '../session.ts';
import { type Chosen, type Skipped, setUpload, useUpload } from '../upload.ts';

/** It is remembered, since a file that is dropped again with the other choice conflicts with its first job. */
const EMBED = 'chancery.embed';
const MOST_SHOWN = 200;
const { compare } = new Intl.Collator(undefined, { numeric: true });

export function Seal() {
  const session = useSession();
  const upload = useUpload();
  const limits = useLive<Limits>('limits', 60).value;
  const [chosen, setChosen] = useState(upload?.files ?? []);
  const [passedOver, setPassedOver] = useState<Skipped[]>([]);
  const [passwords, setPasswords] = useState(['']);
  const [embed, setEmbed] = useState(localStorage.getItem(EMBED) === 'true');
  const [unpack, setUnpack] = useState(true);
  const [unreadable, setUnreadable] = useState(new Set<Chosen>());
  if (upload?.state === 'failed' && upload.unreadable.some((file) => !unreadable.has(file)))
    setUnreadable(new Set(upload.unreadable));

  const isSending = upload?.state === 'sending';
  const files = chosen.filter((file) => unpack || !isContainer(file.path));
  const containers = chosen.filter(({ path }) => isContainer(path));
  const packed = unpack ? [] : containers;
  const skipped = [...passedOver, ...packed.map(({ path }) => ({ name: path, reason: 'It is not unpacked.' }))];
  const excess = limits && excessOf(files, limits);
  const hasContainers = unpack && containers.length > 0;

  function problemOf(file: Chosen): string | undefined {
    if (unreadable.has(file))
      return 'It was moved, renamed or changed after you dropped it. Remove it, and drop it again.';
    return limits && file.size > limits.maxFileSize
      ? `Too large: the limit is ${bytes(limits.maxFileSize)}.`
      : undefined;
  }
  function change(next: Chosen[]) {
    setChosen(next);
    if (upload?.state === 'failed' || upload?.state === 'cancelled') setUpload(undefined);
  }
  function add(more: File[], others: string[]) {
    const added = more.map((file) => ({ file, path: pathOf(file), size: file.size }));
    change([...chosen, ...added].sort((a, b) => compare(a.path, b.path)));
    setPassedOver([...passedOver, ...others.map((name) => ({ name, reason: 'It is not a PDF, a zip or a mail.' }))]);
  }
  function seal(event: Event) {
    event.preventDefault();
    if (isSending) return;
    localStorage.setItem(EMBED, String(embed));
    scrollTo(0, 0);
    void sealFiles(session, { files, passwords: passwords.filter(Boolean), embed, unpack: hasContainers, skipped });
  }
  return (
    <Page title="Seal" note="Each PDF is decrypted and attested by a signature. No readable copy is left behind.">
      <form class="stack narrow" onSubmit={seal}>
        <Failure>{excess || (upload?.state === 'failed' && upload.error)}</Failure>
        {upload?.state === 'cancelled' && (
          <p class="notice" role="status">
            The upload was cancelled.
          </p>
        )}
        {!isSending && (
          <Drop title="Drop PDFs, zips, mails or a folder here" endings={['.pdf', '.zip', '.eml']} onFiles={add} />
        )}
        {files.length > 0 && (
          <Files
            files={files}
            problemOf={problemOf}
            onRemove={isSending ? undefined : (file) => change(chosen.filter((other) => other !== file))}
          />
        )}
        <SkippedFiles skipped={skipped} />
        <div class="card padded stack">
          {passwords.map((password, index) => (
            <label key={index}>
              {index === 0 ? 'Password' : `Password ${index + 1}`}
              <input
                type="password"
                autocomplete="off"
                value={password}
                onInput={(event) => setPasswords(passwords.with(index, event.currentTarget.value))}
              />
            </label>
          ))}
          <div class="actions">
            <button type="button" onClick={() => setPasswords([...passwords, ''])}>
              Add another
            </button>
            <small>Each is tried on every file, and destroyed when the job is signed or rejected.</small>
          </div>
          <label class="choice">
            <input type="checkbox" checked={embed} onChange={(event) => setEmbed(event.currentTarget.checked)} />
            Also keep a signed PDF, encrypted in the vault
          </label>
          {containers.length > 0 && (
            <label class="choice">
              <input type="checkbox" checked={unpack} onChange={(event) => setUnpack(event.currentTarget.checked)} />
              Unpack zips and mails, and seal the PDFs in them
            </label>
          )}
        </div>
        <div class="actions">
          <button type="submit" class="primary" aria-busy={isSending} disabled={files.length === 0 || Boolean(excess)}>
            {isSending
              ? 'Uploading…'
              : `Seal ${files.length > 0 ? plural(files.length, hasContainers ? 'file' : 'PDF') : 'PDFs'}`}
          </button>
        </div>
      </form>
    </Page>
  );
}

/** A service that refuses an upload midway hangs up, and a browser may then show none of its answer. */
function excessOf(files: Chosen[], { maxFileSize, maxUploadSize, maxBatchSize }: Limits): string | undefined {
  const large = files.find(({ size }) => size > maxFileSize);
  if (large) return `${large.path} is too large. A file may have ${bytes(maxFileSize)} at most. Remove it to go on.`;
  if (files.length > maxBatchSize)
    return `A batch may have ${plural(maxBatchSize, 'file')} at most. Seal these in parts.`;
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total <= maxUploadSize) return undefined;
  return `These files have ${bytes(total)}, and a batch may have ${bytes(maxUploadSize)} at most. Seal them in parts.`;
}

interface FilesProps {
  files: Chosen[];
  problemOf(file: Chosen): string | undefined;
  onRemove: ((file: Chosen) => void) | undefined;
}

function Files({ files, problemOf, onRemove }: FilesProps) {
  const list = useRef<HTMLUListElement>(null);
  const shown = [...files.filter(problemOf), ...files.filter((file) => !problemOf(file))].slice(0, MOST_SHOWN);
  function remove(file: Chosen) {
    (files.length > 1 ? list.current : document.querySelector<HTMLElement>('.drop input'))?.focus();
    onRemove?.(file);
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and during an upload it has no buttons.
    <ul class="card files" aria-label="Files to seal" tabIndex={0} ref={list}>
      {shown.map((file, index) => (
        <li key={index}>
          <Icon name="jobs" />
          <div class="file">
            <bdi>{file.path}</bdi>
            {problemOf(file) && <small class="problem">{problemOf(file)}</small>}
          </div>
          <small>{bytes(file.size)}</small>
          {onRemove && (
            <button type="button" class="plain" aria-label={`Remove ${file.path}`} onClick={() => remove(file)}>
              <Icon name="remove" />
            </button>
          )}
        </li>
      ))}
      {files.length > shown.length && <li>And {count(files.length - shown.length)} more.</li>}
    </ul>
  );
}

import { useState } from 'preact/hooks';
import { formOf } from '../../../src/client/forms.ts';
import type { Inspection } from '../../../src/core/api/outline.ts';
import { bytes } from '../../format.ts';
import { useAction } from '../../live.ts';
import { Drop } from '../../parts/drop.tsx';
import { Icon } from '../../parts/icon.tsx';
import { Failure } from '../../parts/layout.tsx';
import { messageOf, useSession } from '../../session.ts';
import { imageNamed, imagesIn } from './mailing.ts';

/** In the order in which they are listed, and joined. */
const ENDINGS = {
  Roster: ['.csv', '.xlsx'],
  Letter: ['.md', '.docx'],
  PDF: ['.pdf'],
  Image: ['.png', '.jpg', '.jpeg'],
};
type Kind = keyof typeof ENDINGS;
const KINDS = Object.keys(ENDINGS) as Kind[];
const kindOf = ({ name }: File) => KINDS.find((kind) => ENDINGS[kind].some((end) => name.toLowerCase().endsWith(end)));

interface Dropped {
  file: File;
  kind: Kind;
  inspection?: Inspection;
  error?: string;
}

export function useFiles() {
  const { post } = useSession();
  const [all, setAll] = useState<Dropped[]>([]);
  const [passwords, setPasswords] = useState<string[]>([]);

  async function inspect({ file, kind }: Dropped, tried: string[]): Promise<Dropped> {
    if (kind === 'Roster' || kind === 'Image') return { file, kind };
    return post<Inspection>('inspections', formOf('inspection', {}, [['file', file, file.name]], tried)).then(
      (inspection) => ({ file, kind, inspection }),
      (error) => ({ file, kind, error: messageOf(error) }),
    );
  }
  /** A file takes the place of its namesake, and a roster that of the last one. */
  function keep(next: Dropped) {
    setAll((had) => {
      const at = had.findIndex(({ file, kind }) =>
        kind === 'Roster' ? kind === next.kind : file.name === next.file.name,
      );
      return at < 0 ? [...had, next].sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind)) : had.with(at, next);
    });
  }
  async function add(files: File[]) {
    if (files.filter((file) => kindOf(file) === 'Roster').length > 1)
      throw new Error('That holds several spreadsheets. Drop only the one that is the roster.');
    const twin = files.find(({ name }, at) => files.findIndex((other) => other.name === name) < at);
    if (twin) throw new Error(`That holds several files named ${twin.name}. Drop only one of them.`);
    for (const given of files) {
      const kind = kindOf(given);
      // A copy, so that what is sent is what was checked, even if the file is edited in between.
      if (kind) keep(await inspect({ file: new File([await given.arrayBuffer()], given.name), kind }, passwords));
    }
    const strays = files.filter((file) => !kindOf(file)).map(({ name }) => name);
    if (strays.length > 0)
      throw new Error(`Left out: ${strays.join(', ')}. Use ${Object.values(ENDINGS).flat().join(', ')} files.`);
  }
  async function retry(password: string) {
    const tried = password ? [...passwords, password] : passwords;
    setPasswords(tried);
    for (const dropped of all.filter(({ error }) => error)) keep(await inspect(dropped, tried));
  }
  const ofKind = (wanted: Kind) => all.flatMap(({ file, kind }) => (kind === wanted ? [file] : []));
  return {
    all,
    passwords,
    roster: ofKind('Roster')[0],
    images: ofKind('Image'),
    enclosures: all.flatMap(({ file, inspection }) => (inspection ? [{ file, inspection }] : [])),
    unread: all.filter(({ error }) => error),
    add,
    retry,
    remove: (gone: File) => setAll((had) => had.filter(({ file }) => file !== gone)),
  };
}

export function Files({ files }: { files: ReturnType<typeof useFiles> }) {
  const { all, images, enclosures, unread, add, retry, remove } = files;
  const shown = enclosures.flatMap(({ inspection }) => imagesIn(inspection)).map((name) => imageNamed(images, name));
  function removeRow(button: HTMLElement, file: File) {
    button.closest('main')?.querySelector<HTMLElement>('.drop input')?.focus();
    remove(file);
  }
  return (
    <>
      <Drop title="Drop a roster, a letter and any PDFs here" endings={Object.values(ENDINGS).flat()} onFiles={add} />
      {all.length > 0 && (
        <ul class="card files" aria-label="Files to send">
          {all.map(({ file, kind }) => (
            <li key={file.name}>
              <Icon name="jobs" />
              <bdi>{file.name}</bdi>
              <small>
                {kind === 'Image' && !shown.includes(file) ? 'No letter shows this image' : kind} · {bytes(file.size)}
              </small>
              <button
                type="button"
                class="plain"
                aria-label={`Remove ${file.name}`}
                onClick={(event) => removeRow(event.currentTarget, file)}
              >
                <Icon name="remove" />
              </button>
            </li>
          ))}
        </ul>
      )}
      {unread.length > 0 && <Unread unread={unread} onRetry={retry} />}
    </>
  );
}

function Unread({ unread, onRetry }: { unread: Dropped[]; onRetry(password: string): Promise<void> }) {
  const { run, isBusy } = useAction();
  const [password, setPassword] = useState('');
  function retry(event: Event) {
    event.preventDefault();
    if (!isBusy) void run(() => onRetry(password));
  }
  return (
    <form class="card padded stack" onSubmit={retry}>
      {unread.map(({ file, error }) => (
        <Failure key={file.name}>
          <bdi>{file.name}</bdi>: {error}
        </Failure>
      ))}
      {unread.some(({ kind }) => kind === 'PDF') && (
        <label>
          The PDF’s password, if it has one
          <input
            type="password"
            autocomplete="off"
            value={password}
            onInput={(event) => setPassword(event.currentTarget.value)}
          />
        </label>
      )}
      <div class="actions">
        <button type="submit" aria-busy={isBusy}>
          Try again
        </button>
      </div>
    </form>
  );
}

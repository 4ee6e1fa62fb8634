import { useState } from 'preact/hooks';
import { formOf } from '../../src/client/forms.ts';
import type { Batch } from '../../src/core/api/resources.ts';
import { bytes, plural } from '../format.ts';
import { useAction } from '../live.ts';
import { Drop } from '../parts/drop.tsx';
import { Icon } from '../parts/icon.tsx';
import { Failure, Page } from '../parts/layout.tsx';
import { useSession } from '../session.ts';

export function Seal() {
  const { post } = useSession();
  const { run, isBusy, error } = useAction();
  const [files, setFiles] = useState<File[]>([]);
  const [passwords, setPasswords] = useState(['']);
  const [embed, setEmbed] = useState(false);

  function seal(event: Event) {
    event.preventDefault();
    void run(async () => {
      const documents = Object.fromEntries(files.map(({ name }) => [name, { reference: name }]));
      const parts = files.map((file): [string, File, string] => ['file', file, file.name]);
      const form = formOf('batch', { embed, documents }, parts, passwords.filter(Boolean));
      // Whoever drops a rejected file again, say with the right password, wants another try.
      const { id } = await post<Batch>('batches', form, { resubmit: true });
      location.hash = `#/batches/${id}`;
    });
  }
  return (
    <Page title="Seal" note="Each PDF is decrypted and attested by a signature. No readable copy is left behind.">
      <form class="stack narrow" onSubmit={seal}>
        <Drop
          title="Drop PDFs or a folder here"
          endings={['.pdf']}
          onFiles={(more) => setFiles((had) => [...had, ...more])}
        />
        {files.length > 0 && <Chosen files={files} onChange={setFiles} />}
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
        </div>
        <Failure>{error}</Failure>
        <div class="actions">
          <button type="submit" class="primary" disabled={isBusy || files.length === 0}>
            {isBusy ? 'Uploading…' : `Seal ${files.length > 0 ? plural(files.length, 'PDF') : 'PDFs'}`}
          </button>
        </div>
      </form>
    </Page>
  );
}

function Chosen({ files, onChange }: { files: File[]; onChange(files: File[]): void }) {
  return (
    <ul class="card files" aria-label="Files to seal">
      {files.map(({ name, size }, index) => (
        <li key={index}>
          <Icon name="jobs" />
          <bdi>{name}</bdi>
          <small>{bytes(size)}</small>
          <button
            type="button"
            class="plain"
            aria-label={`Remove ${name}`}
            onClick={() => onChange(files.toSpliced(index, 1))}
          >
            <Icon name="remove" />
          </button>
        </li>
      ))}
    </ul>
  );
}

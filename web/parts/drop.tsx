import { useState } from 'preact/hooks';
import { useAction } from '../live.ts';
import { Icon } from './icon.tsx';
import { Failure } from './layout.tsx';

interface DropProps {
  title: string;
  /** The endings of the files that are offered, and taken from a folder. */
  endings: string[];
  onFiles(files: File[]): unknown;
}

/** Takes files and folders that are dropped on it, or files that are chosen by keyboard or click. */
export function Drop({ title, endings, onFiles }: DropProps) {
  const [isOver, setOver] = useState(false);
  const { run, isBusy, error } = useAction();
  const isWanted = ({ name }: File) => endings.some((ending) => name.toLowerCase().endsWith(ending));

  function take(found: (File | Promise<File[]>)[]) {
    void run(async () => {
      const files = (await Promise.all(found)).flat();
      if (files.length === 0) throw new Error(`That holds no ${endings.join(' or ')} file.`);
      await onFiles(files);
    });
  }
  function drop({ dataTransfer }: DragEvent) {
    setOver(false);
    // The browser empties the list once this returns.
    take(
      [...(dataTransfer?.items ?? [])].map(async (item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        if (entry?.isDirectory) return (await filesIn(entry)).filter(isWanted);
        return file ? [file] : [];
      }),
    );
  }
  function choose(input: HTMLInputElement) {
    if (input.files?.length) take([...input.files]);
    input.value = '';
  }
  return (
    <>
      <label
        class={isOver ? 'drop over' : 'drop'}
        aria-busy={isBusy}
        onDragOver={() => setOver(true)}
        onDragLeave={() => setOver(false)}
        onDrop={drop}
      >
        <Icon name="upload" />
        <strong>{title}</strong>
        <small>or click to choose files</small>
        <input type="file" multiple accept={endings.join()} onChange={(event) => choose(event.currentTarget)} />
      </label>
      <Failure>{error}</Failure>
    </>
  );
}

async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.name.startsWith('.')) return [];
  if (entry.isFile) return [await new Promise<File>((...settle) => (entry as FileSystemFileEntry).file(...settle))];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: File[] = [];
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
    if (entries.length === 0) return files;
    for (const inner of entries) files.push(...(await filesIn(inner)));
  }
}

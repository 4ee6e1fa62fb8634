import { useState } from 'preact/hooks';
import { useAction } from '../live.ts';
import { Icon } from './icon.tsx';
import { Failure } from './layout.tsx';

interface DropProps {
  title: string;
  /** The endings of the files that are offered, and taken from a folder. */
  endings: string[];
  /** `others` has the paths of a folder's files with other endings. */
  onFiles(files: File[], others: string[]): unknown;
}

const paths = new WeakMap<File, string>();

/** A file's path from the folder that was dropped, or else its name. */
export const pathOf = (file: File): string => paths.get(file) ?? file.name;

/** Takes files and folders that are dropped on it, or files that are chosen by keyboard or click. */
export function Drop({ title, endings, onFiles }: DropProps) {
  const [isOver, setOver] = useState(false);
  const { run, isBusy, error } = useAction();
  const isWanted = ({ name }: File) => endings.some((ending) => name.toLowerCase().endsWith(ending));

  function take(found: (File | Promise<File[]>)[]) {
    void run(async () => {
      const all = (await Promise.all(found)).flat();
      const isTaken = (file: File) => isWanted(file) || !paths.has(file);
      const files = all.filter(isTaken);
      if (files.length === 0) throw new Error(`That holds no ${endings.join(' or ')} file.`);
      await onFiles(files, all.filter((file) => !isTaken(file)).map(pathOf));
    });
  }
  function drop({ dataTransfer }: DragEvent) {
    setOver(false);
    // The browser empties the list once this returns.
    take(
      [...(dataTransfer?.items ?? [])].map(async (item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        if (entry?.isDirectory) return filesIn(entry);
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
  if (entry.isFile) {
    const file = await new Promise<File>((...settle) => (entry as FileSystemFileEntry).file(...settle));
    paths.set(file, entry.fullPath.replace(/^\//, ''));
    return [file];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: File[] = [];
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
    if (entries.length === 0) return files;
    for (const inner of entries) files.push(...(await filesIn(inner)));
  }
}

import { type FileHandle, lstat, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import type { Destination } from '../threads/output.ts';
import type { Chunks } from '../vault/blobs.ts';
import type { VaultFile } from '../vault/file.ts';

/** The places where an attempt may put plaintext. They are on record before they exist. */
export interface TempPaths {
  /** The job's private directory, for the `disk` workspace. */
  directory: string | null;
  /** Whether that directory starts empty, for another program's files, and is no destination. */
  isBare?: boolean;
  /** The temporary name of an export. */
  tempFile: string | null;
}

export interface Workspace {
  destination: Destination;
  /** The plaintext's path, in the `disk` workspace. */
  file: string | undefined;
  /** Makes the temporary file one of the destinations. */
  openTempFile(): Promise<void>;
  /** Makes a new vault object one of the destinations. */
  openObject(object: VaultFile): Promise<void>;
  /** Gives the temporary file its final name. With `chunks`, it is first written from them. */
  publish(path: string, chunks?: Chunks): Promise<void>;
}

interface Outcome {
  /** What the work threw, if it failed. */
  failed?: { error: unknown };
  /** The code of the error that kept plaintext from being removed. */
  purgeError?: string;
}

/**
 * The one owner of plaintext. However `work` ends, every handle is closed, the memory is zeroed and the
 * places are removed. It never throws: the failures of the work and of the purge are both given back.
 * `confirm` runs once a file for plaintext exists, and may throw to keep it empty.
 */
export async function withWorkspace(
  tempPaths: TempPaths,
  memoryBytes: number,
  work: (workspace: Workspace) => Promise<void>,
  confirm?: () => Promise<void>,
): Promise<Outcome> {
  const outcome: Outcome = {};
  const handles: FileHandle[] = [];
  const destination: Destination = { descriptors: [] };

  async function create(path: string): Promise<FileHandle> {
    const handle = await open(path, 'wx', 0o600);
    handles.push(handle);
    return handle;
  }

  async function addDestination({ fd }: FileHandle): Promise<void> {
    await confirm?.();
    destination.descriptors.push(fd);
  }

  let tempFile: FileHandle | undefined;
  function tempPath(): string {
    if (tempPaths.tempFile === null) throw new Error('This workspace has no temporary file.');
    return tempPaths.tempFile;
  }
  async function openTempFile(): Promise<void> {
    tempFile = await create(tempPath());
    await addDestination(tempFile);
  }
  async function openObject({ path, key }: VaultFile): Promise<void> {
    destination.vault = { descriptor: (await create(path)).fd, key };
  }
  /** Closes its handle at once, since a packet may have thousands of files. */
  async function writeTempFile(chunks: Chunks): Promise<void> {
    const handle = await open(tempPath(), 'wx', 0o600);
    try {
      await confirm?.();
      await writeFile(handle, chunks);
      await handle.datasync();
    } finally {
      await handle.close();
    }
  }
  async function publish(path: string, chunks?: Chunks): Promise<void> {
    if (chunks) await writeTempFile(chunks);
    else await tempFile?.datasync();
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await rename(tempPath(), path);
  }

  try {
    const { directory, isBare } = tempPaths;
    const file = directory === null || isBare ? undefined : join(directory, 'document.pdf');
    if (directory !== null) await mkdir(directory, { mode: 0o700 });
    if (file) await addDestination(await create(file));
    else if (directory !== null && confirm) await confirm();
    if (memoryBytes > 0) destination.memory = new SharedArrayBuffer(memoryBytes);
    await work({ destination, file, openTempFile, openObject, publish });
  } catch (error) {
    outcome.failed = { error };
  }

  if (destination.memory) new Uint8Array(destination.memory).fill(0);
  await Promise.allSettled(handles.map((handle) => handle.close()));
  return { ...outcome, purgeError: await purge(tempPaths) };
}

/** Removes the temporary paths, and confirms it. A symbolic link is removed, never followed. Gives the code of a failure. */
export async function purge({ directory, tempFile }: TempPaths): Promise<string | undefined> {
  let failure: string | undefined;
  for (const path of [directory, tempFile]) {
    if (path === null) continue;
    const error = await rm(path, { recursive: true, force: true, maxRetries: 2, retryDelay: 20 }).catch(codeOf);
    const gone = await lstat(path).then(
      () => false,
      (probe) => ['ENOENT', 'ENOTDIR'].includes(codeOf(probe)),
    );
    if (!gone) failure ??= error ?? 'EEXIST';
  }
  return failure;
}

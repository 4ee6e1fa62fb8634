import { hash } from 'node:crypto';
import type { Input } from '../../adapters/threads/input.ts';
import { UsageError } from '../../core/errors.ts';
import type { LetterOutline } from '../../core/letters/letter.ts';
import type { Context } from '../../engine/context.ts';
import type { Uploaded } from '../../engine/queries/objects.ts';
import type { Upload } from '../../engine/upload.ts';
import { filesOf } from '../../kinds/packet/inputs.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { outlineReader, withImages } from '../letters.ts';

/** A file of a form, under its name as `partName` gives it. */
export interface FilePart<File> {
  field: string;
  file: File;
}

/** Reads a part as a letter in Markdown. */
export type PartReader<File> = (file: File) => Promise<LetterOutline>;

/** A part's name or file name, in NFC and without the three escapes that browsers and curl make (HTML §4.10.21.8). */
export const partName = (name: string): string => name.replace(/%(22|0A|0D)/g, decodeURIComponent).normalize('NFC');

/**
 * Gives a packet with its letters' images, and its files in the order of `filesOf`. A document is the part named by
 * its id. An image is the part named `ID/NAME`, or else `NAME`, which several letters can share.
 */
export async function matchParts<File>(
  given: Packet,
  parts: FilePart<File>[],
  read: PartReader<File>,
): Promise<{ packet: Packet; files: File[] }> {
  const byName = new Map(parts.map((part) => [part.field, part]));
  const ids = given.documents.map(({ id }) => partName(id));
  const missing = given.documents.find(({ id }) => !byName.has(partName(id)));
  if (missing)
    throw new UsageError(`The form has no file part named "${missing.id}". Each document needs one, named by its id.`);

  let isEachLetterRead = true;
  const packet = await withImages(given, (index) =>
    read(byName.get(ids[index] ?? '')?.file as File).catch((error) => {
      isEachLetterRead = false;
      throw error;
    }),
  );
  const used = filesOf(packet).map(({ id, document, image }) => {
    const part = byName.get(partName(id)) ?? byName.get(partName(image ?? id));
    if (part) return part;
    throw new UsageError(`The form has no file part named "${image}". The letter "${document.id}" shows that image.`);
  });
  // The images of a letter that cannot be read are unknown, and its job will say what is wrong with it.
  const spare = isEachLetterRead ? parts.find((part) => !used.includes(part)) : undefined;
  if (spare)
    throw new UsageError(`The form has more files than the packet has documents and images: "${spare.field}".`);
  if (new Set(ids).size < ids.length)
    throw new UsageError('Two ids differ only by a character that a form escapes, such as " and %22. Change one.');
  return { packet, files: used.map(({ file }) => file) };
}

export function uploadReader(
  context: Context,
  { key }: Upload,
  signal: AbortSignal = new AbortController().signal,
): PartReader<Uploaded> {
  const { vault } = context;
  const read = outlineReader(context, signal);
  return ({ objectId, sha256, size }) =>
    vault.blobs.files.using([objectId], signal, () =>
      read({ ...vault.fileOf(key, objectId), sha256, size }, 'markdown'),
    );
}

export function bytesReader(context: Context, signal: AbortSignal): PartReader<Buffer> {
  const read = outlineReader(context, signal);
  return (bytes) => read(inputOf(bytes), 'markdown');
}

export const inputOf = (bytes: Buffer): Input => ({
  path: '',
  sha256: hash('sha256', bytes),
  size: bytes.length,
  bytes,
});

import { dirname, resolve } from 'node:path';
import type { Input } from '../adapters/threads/input.ts';
import { isOutage, JobError } from '../core/errors.ts';
import { type LetterFormat, type LetterOutline, letterFormatOf } from '../core/letters/letter.ts';
import type { Context } from '../engine/context.ts';
import type { Packet, PacketDocument } from '../kinds/packet/schema.ts';

export type OutlineReader = (input: Input, format: LetterFormat) => Promise<LetterOutline>;

/** Reads each distinct letter once. */
export function outlineReader({ pool }: Context, signal?: AbortSignal): OutlineReader {
  const outlines = new Map<string, Promise<LetterOutline>>();
  return (input, format) => {
    const key = `${format} ${input.sha256}`;
    const outline = outlines.get(key) ?? pool.run('inspectLetter', { input, format }, { signal });
    outlines.set(key, outline);
    outline.catch((error) => isOutage(error) && outlines.delete(key));
    return outline;
  };
}

/**
 * Gives each Markdown letter the images that it shows, and no others. An image's path is its name, unless `images`
 * has another. A letter that cannot be read gets none, and its job says why.
 */
export async function withImages(
  packet: Packet,
  outlineOf: (index: number) => Promise<LetterOutline> | undefined,
  pathOf: (document: PacketDocument, name: string) => string = (_, name) => name,
): Promise<Packet> {
  async function complete(document: PacketDocument, index: number): Promise<PacketDocument> {
    if (letterFormatOf(document.letter ?? '') !== 'markdown') return document;
    const outline = await outlineOf(index)?.catch((error) => {
      if (!(error instanceof JobError) || isOutage(error)) throw error;
    });
    const { images: given = {}, ...rest } = document;
    const images = (outline?.images ?? []).map((name) => [
      name,
      Object.hasOwn(given, name) ? given[name] : pathOf(document, name),
    ]);
    return images.length > 0 ? { ...rest, images: Object.fromEntries(images) } : rest;
  }
  return { ...packet, documents: await Promise.all(packet.documents.map(complete)) };
}

/** Where a letter's image lies. `path` is that of the packet's JSON, or empty if it has none. */
export function imagePath(path: string, { letter = '', images = {} }: PacketDocument, name: string): string {
  const given = Object.hasOwn(images, name) ? images[name] : undefined;
  return resolve(path && dirname(path), ...(given === undefined ? [dirname(letter), name] : [given]));
}

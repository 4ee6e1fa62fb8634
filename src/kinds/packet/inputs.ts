import { letterFormatOf } from '../../core/letters/letter.ts';
import type { Packet, PacketDocument } from './schema.ts';

export interface PacketFile {
  /** Its name in the job's manifest. */
  id: string;
  document: PacketDocument;
  /** Set if it is not the document, but one of a letter's images. */
  image?: string;
}

/** A packet's inputs, in order: its documents, and then the images of its letters. */
export function filesOf({ documents }: Pick<Packet, 'documents'>): PacketFile[] {
  const imagesOf = (document: PacketDocument) =>
    Object.keys(document.images ?? {})
      .sort()
      .map((image) => ({ id: `${document.id}/${image}`, document, image }));
  return [...documents.map((document) => ({ id: document.id, document })), ...documents.flatMap(imagesOf)];
}

/** Where its files lie is no part of what a packet is. A letter keeps only its format, and an image its name. */
export function withoutPaths({ file: _, letter, images, ...document }: PacketDocument): PacketDocument {
  return {
    ...document,
    ...(letter && { letter: letterFormatOf(letter) === 'word' ? 'letter.docx' : 'letter.md' }),
    ...(images && { images: Object.fromEntries(Object.keys(images).map((name) => [name, name])) }),
  };
}

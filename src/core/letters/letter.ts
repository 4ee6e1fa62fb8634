import { JobError } from '../errors.ts';
import type { Placeholder } from './placeholders.ts';

export type LetterFormat = 'markdown' | 'word';

export const LETTER_TYPES = {
  markdown: 'text/markdown',
  word: 'application/vnd.openxmlformats-officedocument.wordprocessingml.document',
} as const;

/** By its file's name, since a job's need of disk space is settled before the file is opened. */
export function letterFormatOf(name: string): LetterFormat | undefined {
  if (/\.docx$/i.test(name)) return 'word';
  return /\.(md|markdown)$/i.test(name) ? 'markdown' : undefined;
}

/** What a letter needs from its packet. */
export interface LetterOutline {
  placeholders: Placeholder[];
  /** The names of the images that are supplied with it. */
  images: string[];
}

export interface RenderedLetter {
  pdf: Uint8Array;
  renderer: { name: string; version: string };
  placeholders: Placeholder[];
}

export const LARGEST_LETTER = { markdown: 2 ** 20, word: 32 * 2 ** 20 };
export const MOST_LETTER_PAGES = 200;

export const tooManyPages = (): JobError =>
  new JobError('limit_exceeded', `A letter may have ${MOST_LETTER_PAGES} pages at most. Shorten it, or give a PDF.`);

import { type Input, readInput } from '../../adapters/threads/input.ts';
import { LARGEST_LETTER, type LetterOutline } from '../../core/letters/letter.ts';
import { type FilledLetter, fillLetter } from '../../core/letters/word/fill.ts';
import { readLetter } from '../../core/letters/word/read.ts';
import { type LetterSetting, scopeFor } from './letters.ts';
import type { PacketDocument } from './schema.ts';

export async function outlineWord(bytes: Buffer): Promise<LetterOutline> {
  return { placeholders: (await readLetter(bytes)).placeholders, images: [] };
}

/** The part of a Word letter's rendering that a thread does. `word-letters.ts` has the rest. */
export async function fillWord(task: {
  input: Input;
  document: PacketDocument;
  setting: LetterSetting;
}): Promise<FilledLetter> {
  const letter = await readLetter(readInput(task.input, LARGEST_LETTER.word, 'letter'));
  return fillLetter(letter, scopeFor(task.document, task.setting));
}

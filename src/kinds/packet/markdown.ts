import type { Input } from '../../adapters/threads/input.ts';
import { invalid } from '../../core/errors.ts';
import type { LetterOutline, RenderedLetter } from '../../core/letters/letter.ts';
import type { LetterSetting } from './letters.ts';
import type { PacketDocument } from './schema.ts';

export function outlineMarkdown(_bytes: Buffer): LetterOutline {
  throw invalid('This version cannot render Markdown.');
}

export function renderMarkdown(
  _document: PacketDocument,
  _files: { letter: Input; images: Map<string, Input> },
  _setting: LetterSetting,
): RenderedLetter {
  throw invalid('This version cannot render Markdown.');
}

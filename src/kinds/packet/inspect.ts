import type { Locked } from '../../adapters/decryptors/tasks.ts';
import type { Input } from '../../adapters/threads/input.ts';
import { readInput, withInput } from '../../adapters/threads/input.ts';
import { LARGEST_LETTER, type LetterFormat, type LetterOutline } from '../../core/letters/letter.ts';
import { openPdf } from '../../core/pdf/decrypt/open.ts';
import { Document } from '../../core/pdf/document/document.ts';
import { slice } from '../../core/pdf/file/source.ts';
import { describeFields } from '../../core/pdf/forms/describe.ts';
import type { FormField } from '../../core/pdf/forms/description.ts';
import { mediaTypeOf } from '../../core/pdf/images/image.ts';

export async function inspectLetter({ input, format }: { input: Input; format: LetterFormat }): Promise<LetterOutline> {
  const bytes = readInput(input, LARGEST_LETTER[format], 'letter');
  return format === 'word'
    ? (await import('./word.ts')).outlineWord(bytes)
    : (await import('./markdown.ts')).outlineMarkdown(bytes);
}

/** The fields of a PDF that a packet can fill. An image has none. */
export function inspectForm({ input, passwords }: Locked): FormField[] {
  return withInput(input, (source) => {
    if (mediaTypeOf(slice(source, 0, 16))) return [];
    return describeFields(new Document(openPdf(source, passwords).reader));
  });
}

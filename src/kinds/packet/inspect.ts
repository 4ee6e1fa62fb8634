import type { Locked } from '../../adapters/decryptors/tasks.ts';
import type { Input } from '../../adapters/threads/input.ts';
import { readInput, withInput } from '../../adapters/threads/input.ts';
import { LARGEST_LETTER, type LetterFormat, type LetterOutline } from '../../core/letters/letter.ts';
import { openPdf } from '../../core/pdf/decrypt/open.ts';
import { Document } from '../../core/pdf/document/document.ts';
import { slice } from '../../core/pdf/file/source.ts';
import { fieldsOf } from '../../core/pdf/forms/fields.ts';
import { mediaTypeOf } from '../../core/pdf/images/image.ts';

export async function inspectLetter({ input, format }: { input: Input; format: LetterFormat }): Promise<LetterOutline> {
  const bytes = readInput(input, LARGEST_LETTER[format], 'letter');
  return format === 'word'
    ? (await import('./word.ts')).outlineWord(bytes)
    : (await import('./markdown.ts')).outlineMarkdown(bytes);
}

/** The fields of a PDF that a packet can fill. An image has none. */
export function inspectForm({ input, passwords }: Locked): { name: string }[] {
  return withInput(input, (source) => {
    if (mediaTypeOf(slice(source, 0, 16))) return [];
    const fields = fieldsOf(new Document(openPdf(source, passwords).reader));
    return fields
      .filter(({ kind }) => !['pushButton', 'signature', 'unknown'].includes(kind))
      .map(({ name }) => ({ name }));
  });
}

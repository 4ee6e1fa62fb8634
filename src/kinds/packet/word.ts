import { invalid } from '../../core/errors.ts';
import type { LetterOutline } from '../../core/letters/letter.ts';

export async function outlineWord(_bytes: Buffer): Promise<LetterOutline> {
  throw invalid('This version cannot render Word documents.');
}

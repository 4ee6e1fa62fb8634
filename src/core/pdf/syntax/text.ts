import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { PdfValue } from './objects.ts';

/** PDFDocEncoding (ISO 32000-2 Annex D.2), as runs by their first code. Elsewhere it is Latin-1. */
export const PDF_DOC_RUNS = { 24: '˘ˇˆ˙˝˛˚˜', 128: '•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\x9f€' };

const LETTERS = new Map(
  Object.entries(PDF_DOC_RUNS).flatMap(([first, run]) => [...run].map((letter, at) => [Number(first) + at, letter])),
);
const BYTE_ORDER_MARK = /^(\xfe\xff|\xff\xfe|\xef\xbb\xbf)/;

/** Reads a text string (§7.9.2.2). */
export function textOf(value: PdfValue | undefined): string | undefined {
  if (!Buffer.isBuffer(value)) return undefined;
  if (BYTE_ORDER_MARK.test(value.toString('latin1', 0, 3))) return legacyHookDecode(value, 'utf-8');
  return Array.from(value, (code) => LETTERS.get(code) ?? String.fromCharCode(code)).join('');
}

export function textString(text: string): Buffer {
  return /^[ -~\n\r\t]*$/.test(text) ? Buffer.from(text) : Buffer.from(`\ufeff${text}`, 'utf16le').swap16();
}

/** §7.9.4, in UTC. */
export function dateString(time: Date): Buffer {
  return Buffer.from(`D:${time.toISOString().replace(/\D/g, '').slice(0, 14)}Z`);
}

import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import saslprep from '@mongodb-js/saslprep';
import { PDF_DOC_RUNS } from '../syntax/text.ts';

const PDF_DOC = codePage(PDF_DOC_RUNS);
const UPPER_HALF = Uint8Array.from({ length: 128 }, (_, index) => 128 + index);
const WINDOWS = [1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257].map((number) =>
  codePage({ 128: legacyHookDecode(UPPER_HALF, `windows-${number}`) }),
);

function codePage(runs: Record<number, string>): Map<string, number> {
  return new Map(
    Object.entries(runs).flatMap(([first, run]) => [...run].map((letter, index) => [letter, Number(first) + index])),
  );
}

function singleByte(text: string, page: Map<string, number>): Buffer | undefined {
  const codes = [...text].map((letter) => page.get(letter) ?? letter.charCodeAt(0));
  return codes.every((code) => code < 256) ? Buffer.from(codes) : undefined;
}

function prepared(password: string): Buffer | undefined {
  try {
    return Buffer.from(saslprep(password, { allowUnassigned: true }));
  } catch {
    return undefined;
  }
}

/**
 * The bytes that a producer may have made of a password: the standard's first (§7.6.4.3.2 and
 * §7.6.4.3.3), then those of producers that ignore it.
 */
export function encodingsOf(password: string, revision: number): Buffer[] {
  const limit = revision >= 5 ? 127 : 32;
  if (/^[ -~]*$/.test(password) && password.length <= limit) return [Buffer.from(password)];
  const composed = password.normalize('NFC');
  const unicode = [
    prepared(password),
    ...[password, composed, password.normalize('NFD')].map((text) => Buffer.from(text)),
  ];
  const legacy = [PDF_DOC, ...WINDOWS].map((page) => singleByte(composed, page));
  const encodings = (revision >= 5 ? [...unicode, ...legacy] : [...legacy, ...unicode]).flatMap((bytes) =>
    bytes ? [bytes.subarray(0, limit), ...(revision >= 5 ? [bytes] : [])] : [],
  );
  return encodings.filter((bytes, index) => encodings.findIndex((other) => other.equals(bytes)) === index);
}

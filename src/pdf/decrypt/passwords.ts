import saslprep from '@mongodb-js/saslprep';

/** PDFDocEncoding (ISO 32000-2 Annex D.2) from 0x18 to 0x1f and from 0x80 to 0xa0. Elsewhere it is Latin-1. */
const PDF_DOC = codePage({ 24: '˘ˇˆ˙˝˛˚˜', 128: '•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\x9f€' });
const WINDOWS_1252 = codePage({ 128: '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ' });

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
  const legacy = [singleByte(composed, PDF_DOC), singleByte(composed, WINDOWS_1252)];
  const encodings = (revision >= 5 ? [...unicode, ...legacy] : [...legacy, ...unicode]).flatMap((bytes) =>
    bytes ? [bytes.subarray(0, limit), ...(revision >= 5 ? [bytes] : [])] : [],
  );
  return encodings.filter((bytes, index) => encodings.findIndex((other) => other.equals(bytes)) === index);
}

import { extname } from 'node:path';

/** File systems take 255, and the name of an evidence file is longer than its PDF's. */
const LONGEST = 200;

/** A member's path, such that it leads out of no folder, and acts on no terminal. */
export function safePath(name: string): string {
  const steps = name
    .normalize()
    .split(/[/\\]/)
    .filter((step) => step !== '' && step !== '.');
  return steps.map(safeStep).join('/') || '_';
}

function safeStep(step: string): string {
  const safe = step === '..' ? '_' : step.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, '_');
  if (Buffer.byteLength(safe) <= LONGEST) return safe;
  const extension = extname(safe).slice(0, 8);
  return safe.slice(0, new TextEncoder().encodeInto(safe, new Uint8Array(LONGEST - 32)).read) + extension;
}

/** Gives each path as it is, but a second `contract.pdf` as `contract (2).pdf`. */
export function numberer(): (path: string) => string {
  const counts = new Map<string, number>();
  return function numbered(path): string {
    const count = (counts.get(path.toLowerCase()) ?? 0) + 1;
    counts.set(path.toLowerCase(), count);
    return count === 1
      ? path
      : numbered(`${path.slice(0, path.length - extname(path).length)} (${count})${extname(path)}`);
  };
}

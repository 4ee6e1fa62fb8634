import { stripVTControlCharacters } from 'node:util';

const KEPT_BYTES = 64 * 1024;
const LONGEST = 300;

/** Follows a program's output in bounded memory, for the last line that says anything. */
export class LastLine {
  #tail = Buffer.alloc(0);

  readonly add = (chunk: Buffer): void => {
    this.#tail = Buffer.concat([this.#tail, chunk]).subarray(-KEPT_BYTES);
  };

  /** Without colours or control characters. A carriage return ends a line too, as a progress bar means it. */
  get text(): string | undefined {
    const line = stripVTControlCharacters(this.#tail.toString())
      .split(/[\r\n]/)
      .map((text) => text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu, ' ').trim())
      .findLast(Boolean);
    const characters = [...(line ?? '')];
    return characters.length > LONGEST ? `${characters.slice(0, LONGEST - 1).join('')}…` : line;
  }
}

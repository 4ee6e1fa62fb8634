/**
 * The objects of ISO 32000-2 §7.3. A JavaScript string is a name, one character a byte and without
 * its slash; a Buffer is a PDF string.
 */
export type PdfValue = null | boolean | number | string | Buffer | Verbatim | Ref | PdfValue[] | Dict;

export type Dict = Map<string, PdfValue>;

export class Ref {
  readonly number: number;
  readonly generation: number;

  constructor(number: number, generation = 0) {
    this.number = number;
    this.generation = generation;
  }
}

/** A real number or an unknown keyword, kept as written so that a copy means the same to every reader. */
export class Verbatim {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export function dict(entries: Record<string, PdfValue>): Dict {
  return new Map(Object.entries(entries));
}

export function asDict(value: PdfValue | undefined): Dict | undefined {
  return value instanceof Map ? value : undefined;
}

export function asBytes(value: PdfValue | undefined): Buffer | undefined {
  return Buffer.isBuffer(value) ? value : undefined;
}

export function asNumber(value: PdfValue | undefined): number | undefined {
  if (typeof value === 'number') return value;
  const real = value instanceof Verbatim ? Number(value.text) : Number.NaN;
  return Number.isFinite(real) ? real : undefined;
}

/** An entry that may be absent, a single value or an array, as an array. */
export function asList(value: PdfValue | undefined): PdfValue[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value];
}

/** Gives the value that a reference names, or the value itself. What is absent is null (§7.3.10). */
export type Resolve = (value: PdfValue | undefined) => PdfValue;

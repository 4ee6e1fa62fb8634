import type { KeyObject } from 'node:crypto';

/** Opens the PDFs that are encrypted for its certificate. */
export interface RecipientKey {
  key: KeyObject;
  /** As DER. A key may come without it. */
  certificate: Uint8Array | undefined;
}

/** What may open a PDF: passwords, and after them any keys. */
export type Candidates = readonly (string | RecipientKey)[];

export const passwordsIn = (candidates: Candidates) => candidates.filter((one) => typeof one === 'string');
export const keysIn = (candidates: Candidates) => candidates.filter((one) => typeof one !== 'string');

import type { SupplierSignature } from '../../core/evidence/statement.ts';
import type { Candidates } from '../../core/pdf/decrypt/candidates.ts';
import type { Fingerprint, Input } from '../threads/input.ts';
import type { Destination } from '../threads/output.ts';

/** What decides a result's bytes, and so what it takes to reproduce them. */
export interface DecryptorVersion {
  name: string;
  /** The version of the decryptor's output format. */
  outputFormat: string;
}

export interface DecryptRequest {
  input: Input;
  passwords: Candidates;
  destination: Destination;
  signal: AbortSignal;
}

export interface Decrypted extends Fingerprint {
  decryptor: DecryptorVersion;
  pages: number;
  encryption: { cipher: string; revision: number } | null;
  repairs: string[];
  /** The input's own, as they were before decryption. */
  signatures?: SupplierSignature[];
}

/** The boundary that every decryptor is adapted to. Once `decrypt` has settled, it writes nothing more. */
export interface DecryptorDriver {
  /** The memory that it needs for an input of `size` bytes. */
  memoryFor(size: number): number;
  decrypt(request: DecryptRequest): Promise<Decrypted>;
}

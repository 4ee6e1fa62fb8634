import { JobError } from '../lifecycle/errors.ts';
import type { Repair } from '../pdf/damage.ts';
import { readThrough, writeDecrypted } from '../pdf/decrypt/decrypt.ts';
import { type OpenPdf, openPdf } from '../pdf/decrypt/open.ts';
import { PdfReader } from '../pdf/file/reader.ts';
import { bufferSource } from '../pdf/file/source.ts';
import { checkPages } from '../pdf/file/structure.ts';
import { fingerprint, type Input, withInput } from './input.ts';
import { type Destination, outputTo } from './output.ts';

/** What reading a PDF showed about it. */
export interface Findings {
  pages: number;
  encryption: { cipher: string; revision: number } | null;
  repairs: Repair[];
}

interface Locked {
  input: Input;
  passwords: readonly string[];
}

/** All that runs in the pool's threads. */
export const tasks = {
  fingerprint,

  decrypt: ({ input, passwords, format, destination }: Locked & { format: string; destination: Destination }) =>
    withInput(input, (source) => {
      const pdf = openPdf(source, passwords);
      const pages = checkPages(pdf.reader);
      const output = outputTo(destination);
      writeDecrypted(pdf, format, output.write);
      return { ...output.end(), ...findings(pdf, pages), candidate: pdf.protection?.candidate };
    }),

  /** Applies every limit and check, and finds the password, before another program sees the file. */
  inspect: ({ input, passwords }: Locked) =>
    withInput(input, (source) => {
      const pdf = openPdf(source, passwords);
      const pages = checkPages(pdf.reader);
      readThrough(pdf.reader);
      const passwordHex = pdf.protection?.password.toString('hex');
      return { ...findings(pdf, pages), passwordHex, subtleties: [...(pdf.protection?.subtleties ?? [])] };
    }),

  /** Counts the pages of what claims to be a decrypted PDF. */
  validate({ memory }: { memory: SharedArrayBuffer }): number {
    const reader = new PdfReader(bufferSource(Buffer.from(memory)));
    if (reader.trailer.has('Encrypt')) {
      throw new JobError('validation_failed', "The decryptor's result is still encrypted. Check the decryptor.");
    }
    reader.unlock(undefined);
    return checkPages(reader);
  },
};

export type Tasks = typeof tasks;

function findings({ reader, protection }: OpenPdf, pages: number): Findings {
  const encryption = protection ? { cipher: protection.cipher, revision: protection.revision } : null;
  return { pages, encryption, repairs: [...reader.repairs].sort() };
}

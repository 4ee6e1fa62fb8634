import { classify, JobError, orUndefined } from '../../core/errors.ts';
import type { Candidates } from '../../core/pdf/decrypt/candidates.ts';
import { readThrough, writeDecrypted } from '../../core/pdf/decrypt/decrypt.ts';
import { findingsOf, openPdf } from '../../core/pdf/decrypt/open.ts';
import { areRecipients, readPublicKeyEncryption } from '../../core/pdf/decrypt/public-key.ts';
import { PdfReader } from '../../core/pdf/file/reader.ts';
import { bufferSource } from '../../core/pdf/file/source.ts';
import { checkPages } from '../../core/pdf/file/structure.ts';
import { fingerprint, fingerprintZipped, type Input, withInput } from '../threads/input.ts';
import { type Destination, outputTo } from '../threads/output.ts';
import { reportsOn, signaturesOf } from '../threads/signatures.ts';

export interface Locked {
  input: Input;
  passwords: Candidates;
}

export interface Decrypting extends Locked {
  format: string;
  destination: Destination;
  wasSealed?: boolean;
}

/** What every command may need of a thread. `app/tasks.ts` has the rest. */
export const tasks = {
  fingerprint,
  fingerprintZipped,

  /** The same for a packet's files, of which any may fail. */
  fingerprints: ({ paths, maxSize }: { paths: string[]; maxSize: number }) =>
    paths.map((path) => {
      try {
        return { ...fingerprint({ path, maxSize }), path };
      } catch (error) {
        return classify(error);
      }
    }),

  /** Which certificates a file may be encrypted for. Whatever is wrong with it is left to the task that opens it. */
  recipients: ({ input, certificates }: { input: Input; certificates: (Uint8Array | undefined)[] }) =>
    withInput(input, (source) =>
      orUndefined(() => {
        const { trailer, resolve } = new PdfReader(source);
        const encryption = readPublicKeyEncryption(trailer, resolve);
        return encryption && areRecipients(encryption, certificates);
      }),
    ),

  decrypt: ({ input, passwords, format, destination, wasSealed }: Decrypting) =>
    withInput(input, (source) => {
      const pdf = openPdf(source, passwords);
      const signed = signaturesOf(pdf, passwords);
      const pages = checkPages(pdf.reader);
      const output = outputTo(destination);
      writeDecrypted(pdf, format, output.write, wasSealed);
      return { ...output.end(), ...findingsOf(pdf, pages), ...signed, candidate: pdf.protection?.candidate };
    }),

  /** Applies every limit and check, and finds the password, before another program sees the file. */
  inspect: ({ input, passwords }: Locked) =>
    withInput(input, (source) => {
      const pdf = openPdf(source, passwords);
      const signed = signaturesOf(pdf, passwords);
      const pages = checkPages(pdf.reader);
      readThrough(pdf.reader);
      const passwordHex = pdf.protection?.password?.toString('hex');
      return { ...findingsOf(pdf, pages), ...signed, passwordHex, subtleties: [...(pdf.protection?.subtleties ?? [])] };
    }),

  /** Counts the pages of what claims to be a decrypted PDF. */
  validate({ memory }: { memory: SharedArrayBuffer }): number {
    const reader = new PdfReader(bufferSource(Buffer.from(memory)));
    if (reader.trailer.has('Encrypt')) {
      throw new JobError('validation_failed', "The decryptor's result is still encrypted. Check the decryptor.");
    }
    reader.unlock(undefined);
    const pages = checkPages(reader);
    readThrough(reader);
    return pages;
  },

  verifySignatures: ({ input, passwords }: Locked) =>
    withInput(input, (source) => reportsOn(openPdf(source, passwords), passwords)),
};

import { classify, JobError } from '../../core/errors.ts';
import { readThrough, writeDecrypted } from '../../core/pdf/decrypt/decrypt.ts';
import { findingsOf, openPdf } from '../../core/pdf/decrypt/open.ts';
import { PdfReader } from '../../core/pdf/file/reader.ts';
import { bufferSource } from '../../core/pdf/file/source.ts';
import { checkPages } from '../../core/pdf/file/structure.ts';
import { fingerprint, type Input, withInput } from '../threads/input.ts';
import { type Destination, outputTo } from '../threads/output.ts';
import { reportsOn, signaturesOf } from '../threads/signatures.ts';

interface Locked {
  input: Input;
  passwords: readonly string[];
}

interface Decrypting extends Locked {
  format: string;
  destination: Destination;
  wasSealed?: boolean;
}

/** A task whose code is loaded when it is first used, since sealing needs none of it. */
function lazy<Input, Result>(load: () => Promise<(input: Input) => Result>) {
  let loading: ReturnType<typeof load> | undefined;
  return async (input: Input): Promise<Awaited<Result>> => {
    loading ??= load();
    return await (await loading)(input);
  };
}

/** All that runs in the pool's threads. */
export const tasks = {
  fingerprint,

  /** The same for a packet's files, of which any may fail. */
  fingerprints: ({ paths, maxSize }: { paths: string[]; maxSize: number }) =>
    paths.map((path) => {
      try {
        return { ...fingerprint({ path, maxSize }), path };
      } catch (error) {
        return classify(error);
      }
    }),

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
      const passwordHex = pdf.protection?.password.toString('hex');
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

  origin: lazy(async () => {
    const { originOf } = await import('../../core/pdf/canary/origin.ts');
    return ({ input, passwords }: Locked) => withInput(input, (source) => originOf(source, passwords));
  }),
  meaning: lazy(async () => {
    const { meaningOf } = await import('../../core/pdf/canary/meaning.ts');
    return ({ memory, size }: { memory: SharedArrayBuffer; size: number }) =>
      meaningOf(bufferSource(Buffer.from(memory, 0, size)));
  }),
  specimen: lazy(async () => (await import('../../core/pdf/specimen.ts')).makeSpecimen),

  /** Loads what packets need, while the caller is still reading them. */
  warmUp: lazy(async () => (await import('../../kinds/packet/render.ts')).warmUp),
  render: lazy(async () => (await import('../../kinds/packet/render.ts')).render),
  previewPacket: lazy(async () => (await import('../../kinds/packet/render.ts')).previewPacket),
  previewTemplate: lazy(async () => (await import('../../features/templates/preview.ts')).previewTemplate),
  certificate: lazy(async () => (await import('../../core/pdf/certificate.ts')).drawCertificate),
  mend: lazy(async () => (await import('../../kinds/seal/prepare.ts')).mend),
  prepareEmbedding: lazy(async () => (await import('../../kinds/seal/prepare.ts')).prepareEmbedding),
  addValidationData: lazy(async () => (await import('../../engine/signing/signed.ts')).addValidationData),
  addTimestamp: lazy(async () => (await import('../../engine/signing/signed.ts')).addTimestamp),
  checkSigned: lazy(async () => (await import('../../engine/signing/signed.ts')).checkSigned),
};

export type Tasks = typeof tasks;

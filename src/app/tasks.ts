import { type Locked, tasks as reading } from '../adapters/decryptors/tasks.ts';
import { withInput } from '../adapters/threads/input.ts';
import type { Certificate } from '../core/pdf/certificate.ts';
import { bufferSource } from '../core/pdf/file/source.ts';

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
  ...reading,

  origin: lazy(async () => {
    const { originOf } = await import('../core/pdf/canary/origin.ts');
    return ({ input, passwords }: Locked) => withInput(input, (source) => originOf(source, passwords));
  }),
  meaning: lazy(async () => {
    const { meaningOf } = await import('../core/pdf/canary/meaning.ts');
    return ({ memory, size }: { memory: SharedArrayBuffer; size: number }) =>
      meaningOf(bufferSource(Buffer.from(memory, 0, size)));
  }),
  specimen: lazy(async () => (await import('../core/pdf/specimen.ts')).makeSpecimen),

  /** Loads what packets need, while the caller is still reading them. */
  warmUp: lazy(async () => (await import('../kinds/packet/render.ts')).warmUp),
  render: lazy(async () => (await import('../kinds/packet/render.ts')).render),
  previewPacket: lazy(async () => (await import('../kinds/packet/render.ts')).previewPacket),
  fillWord: lazy(async () => (await import('../kinds/packet/word.ts')).fillWord),
  inspectLetter: lazy(async () => (await import('../kinds/packet/inspect.ts')).inspectLetter),
  inspectForm: lazy(async () => (await import('../kinds/packet/inspect.ts')).inspectForm),
  readTable: lazy(async () => (await import('../core/sheets/table.ts')).readTable),
  parseMail: lazy(async () => (await import('../core/mail.ts')).parseMail),
  previewTemplate: lazy(async () => (await import('../features/templates/preview.ts')).previewTemplate),
  fitLogo: lazy(async () => (await import('../features/templates/logo.ts')).fitLogo),
  certificate: lazy(async () => {
    const { drawCertificate } = await import('../core/pdf/certificate.ts');
    const { builtInTypeface } = await import('../features/templates/brands.ts');
    return async (certificate: Certificate) => drawCertificate(certificate, await builtInTypeface());
  }),
  mend: lazy(async () => (await import('../kinds/seal/prepare.ts')).mend),
  prepareEmbedding: lazy(async () => (await import('../kinds/seal/prepare.ts')).prepareEmbedding),
  addValidationData: lazy(async () => (await import('../engine/signing/signed.ts')).addValidationData),
  addTimestamp: lazy(async () => (await import('../engine/signing/signed.ts')).addTimestamp),
  checkSigned: lazy(async () => (await import('../engine/signing/signed.ts')).checkSigned),
};

type Table = typeof tasks;

declare module '../adapters/threads/pool.ts' {
  interface Tasks extends Table {}
}

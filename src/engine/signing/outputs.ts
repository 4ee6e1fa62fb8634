import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Job, OutputsRow } from '../../adapters/database/schema.ts';
import { insert, select, update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Fingerprint } from '../../adapters/threads/input.ts';
import type { Stored } from '../../adapters/vault/vault.ts';
import { decrypt, encrypt } from '../../core/encryption.ts';
import type { PacketInputFacts } from '../../core/evidence/statement.ts';
import type { Context } from '../context.ts';
import { unwrapKey } from '../details.ts';
import type { Unsigned } from './unsigned.ts';

/** A signed PDF. */
export interface Artifact extends Fingerprint {
  name: string;
  pages: number;
}

export interface OutputFile extends Unsigned {
  /** Once its tail holds the signature. */
  signed?: Fingerprint;
}

/** A job's PDFs, as they are kept from before the signer is called. */
export interface Outputs<Facts = unknown> {
  /** A keyed digest of all that they were prepared for. While it stays the same, a retry uses them. */
  basis: string;
  /** What the evidence is to say of their making. */
  facts: Facts;
  /** What the sender should know of them, in sentences. */
  warnings?: string[] | undefined;
  object: Stored;
  files: OutputFile[];
}

type Description<Facts> = Omit<Outputs<Facts>, 'files'> & {
  files: (Omit<OutputFile, 'tail' | 'toSign'> & { tailLength: number; toSign: string })[];
};

export function encryptOutputs({ keyring }: Context, job: Job, outputs: Outputs): OutputsRow {
  const key = unwrapKey(keyring, job, 'artifactKey');
  const files = outputs.files.map(({ tail, toSign, ...file }) => ({
    ...file,
    tailLength: tail.length,
    toSign: toSign.toString('base64'),
  }));
  // Most of a tail is the zeros that pad its signature.
  const tails = deflateRawSync(Buffer.concat(outputs.files.map(({ tail }) => tail)), {
    level: 1,
    memLevel: 2,
    windowBits: 10,
  });
  return {
    jobId: job.id,
    tenant: job.tenant,
    schemaVersion: job.schemaVersion,
    objectId: outputs.object.objectId,
    description: key.encrypt(JSON.stringify({ ...outputs, files } satisfies Description<unknown>)),
    tails: encrypt(key.bytes, tails, job.id),
  };
}

export async function loadOutputs<Facts>({ store, keyring }: Context, job: Job): Promise<Outputs<Facts> | undefined> {
  const [row] = job.artifactKey === null ? [] : await store.read((db) => select(db, 'outputs', { jobId: job.id }));
  if (!row) return undefined;
  const key = unwrapKey(keyring, job, 'artifactKey');
  const description: Description<Facts> = JSON.parse(key.decrypt(row.description));
  const tails = inflateRawSync(decrypt(key.bytes, row.tails, job.id));
  let end = 0;
  const files = description.files.map(({ tailLength, toSign, ...file }) => {
    end += tailLength;
    return { ...file, tail: tails.subarray(end - tailLength, end), toSign: Buffer.from(toSign, 'base64') };
  });
  return { ...description, files };
}

export function artifactsIn(files: Pick<OutputFile, 'name' | 'pages' | 'signed'>[]): Artifact[] {
  return files.flatMap(({ name, pages, signed }) => (signed ? { name, pages, ...signed } : []));
}

/** Something that a packet's document had, and its outputs have not. */
export interface DocumentLoss {
  /** The document's id. */
  document: string;
  loss: string;
}

export function lossesAndWarningsOf({ facts, warnings = [] }: Pick<Outputs, 'facts' | 'warnings'>) {
  const inputs: PacketInputFacts[] = Array.isArray(facts) ? facts : [];
  const losses = inputs.flatMap(({ id, losses }) => losses.map((loss): DocumentLoss => ({ document: id, loss })));
  return { losses, warnings };
}

/** A job's PDFs, and what is to be said of them. Nothing until the job has committed. */
export function describeOutputs({ keyring }: Context, job: Job, description: string | undefined) {
  const outputs: Pick<Description<unknown>, 'facts' | 'warnings' | 'files'> = description === undefined ||
  job.resultSha256 === null ||
  job.artifactKey === null
    ? { facts: null, files: [] }
    : JSON.parse(unwrapKey(keyring, job, 'artifactKey').decrypt(description));
  return { artifacts: artifactsIn(outputs.files), ...lossesAndWarningsOf(outputs) };
}

/** The only way that a signed PDF leaves, and it gives none that is not committed. */
export async function* readArtifact(
  { vault, keyring }: Context,
  job: Job,
  { object }: Outputs,
  { offset, length, tail }: OutputFile,
  start = 0,
  end = length + tail.length,
): AsyncGenerator<Buffer> {
  if (job.resultSha256 === null) throw new Error(`Job ${job.id} has not committed.`);
  yield* vault.read(
    unwrapKey(keyring, job, 'artifactKey').bytes,
    object,
    offset + start,
    offset + Math.min(end, length),
  );
  if (end > length) yield tail.subarray(Math.max(start - length, 0), end - length);
}

export async function putOutputs({ db }: Transaction, { jobId, ...row }: OutputsRow): Promise<void> {
  if ((await update(db, 'outputs', row, { jobId })) === 0) await insert(db, 'outputs', [{ jobId, ...row }]);
}

export function outputDescriptions(db: Db, jobIds: string[]) {
  return db.selectFrom('outputs').select(['jobId', 'description']).where('jobId', 'in', jobIds).execute();
}

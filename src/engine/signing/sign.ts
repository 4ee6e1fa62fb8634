import { hash } from 'node:crypto';
import pMap from 'p-map';
import { insert, update } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import type { ReadyDocumentSigner } from '../../adapters/signers/signer.ts';
import type { VaultFile } from '../../adapters/vault/file.ts';
import { asBuffer } from '../../core/bytes.ts';
import { completeSignature } from '../../core/pdf/pades/complete.ts';
import type { State } from '../../core/states.ts';
import type { Attempt } from '../attempt.ts';
import type { Context } from '../context.ts';
import { unwrapKey } from '../details.ts';
import { discardStaged } from '../queries/objects.ts';
import { authorityFor, checkCanComplete } from './authority.ts';
import type { SignatureSpec } from './choice.ts';
import { encryptOutputs, loadOutputs, type OutputFile, type Outputs, putOutputs } from './outputs.ts';
import type { Body } from './signed.ts';
import type { Signing, Unsigned } from './unsigned.ts';

interface SigningPlan<Facts> {
  spec: SignatureSpec;
  password?: string | undefined;
  /** What else an earlier attempt's files must have been made from. */
  origin?: string;
  /** The states that the job has passed once its files are ready. */
  steps: State[];
  /** Writes the files' bodies into the attempt's object. */
  make(signing: Signing): Promise<{ facts: Facts; warnings?: string[]; size: number; files: Unsigned[] }>;
}

const CALLS_AT_ONCE = 4;

export function vaultFileOf({ vault, keyring }: Context, { job, id }: Attempt, objectId = id): VaultFile {
  return vault.fileOf(unwrapKey(keyring, job, 'artifactKey').bytes, objectId);
}

/**
 * Puts a verified signature into each of a job's PDFs. The bytes to sign are durable before the signer is called,
 * and a retry takes up what an earlier attempt stored: its signatures, or else those same bytes.
 */
export async function signOutputs<Facts>(context: Context, attempt: Attempt, plan: SigningPlan<Facts>) {
  const { keyring, vault, clock, signers } = context;
  const { spec, password, origin = '' } = plan;
  const signer = await signers.named(spec.signer);
  const basis = keyring.digest(attempt.job.tenant, ['outputs', signer.keyId, password ?? '', origin]);
  const earlier = attempt.job.attempt > 1 ? await loadOutputs<Facts>(context, attempt.job) : undefined;
  const isSigned = earlier?.basis === basis && earlier.files.every(({ signed }) => signed);
  if (!isSigned) await checkCanComplete(context, spec, attempt.signal);
  const signing = { ...spec, password, chain: signer.chain, signerName: signer.name, time: clock.now() };
  const { outputs, stage } = earlier?.basis === basis ? { outputs: earlier, stage: undefined } : await prepare();
  for (const state of plan.steps) attempt.reach(state);

  async function prepare() {
    const { facts, warnings, size, files } = await plan.make(signing);
    await vault.blobs.files.keep(attempt.id, attempt.signal);
    const outputs: Outputs<Facts> = {
      basis,
      facts,
      warnings,
      object: { objectId: attempt.id, size },
      files: files.map((file) => ({ ...file, tail: asBuffer(file.tail), toSign: asBuffer(file.toSign) })),
    };
    const row = encryptOutputs(context, attempt.job, outputs);
    async function stage(tx: Transaction): Promise<void> {
      await update(tx.db, 'objects', { state: 'staged', size }, { id: attempt.id });
      await putOutputs(tx, row);
      if (earlier) await discardStaged(tx, earlier.object.objectId);
    }
    return { outputs, stage };
  }

  if (!isSigned) {
    await attempt.save(
      async (tx) => {
        await stage?.(tx);
        await recordCalls(tx, attempt, outputs.files, signer.keyId, clock.now());
      },
      { journal: spec.signer === 'builtin' ? 'later' : undefined },
    );
  }
  outputs.files = await signAll(context, attempt, outputs, signer, signing);
  const row = encryptOutputs(context, attempt.job, outputs);
  return { outputs, certificateSha256: signer.keyId, store: (tx: Transaction) => putOutputs(tx, row) };
}

const idempotencyKeyOf = ({ toSign }: OutputFile) => hash('sha256', toSign);

function recordCalls({ db }: Transaction, { job }: Attempt, files: OutputFile[], keyId: string, calledAt: number) {
  const { id: jobId, tenant, schemaVersion, attempt } = job;
  const call = { jobId, tenant, schemaVersion, attempt, keyId, calledAt };
  const rows = files.map((file, position) => ({ ...call, position, idempotencyKey: idempotencyKeyOf(file) }));
  return insert(db, 'documentSignerCalls', rows);
}

async function signAll(
  context: Context,
  attempt: Attempt,
  { object, files }: Outputs,
  signer: ReadyDocumentSigner,
  { level, password }: Signing,
) {
  const { pool, vault } = context;
  const { signal } = attempt;
  const authority = authorityFor(context, signal);

  async function sign(file: OutputFile, body: Body, load: { bytes: number; signal: AbortSignal }): Promise<Buffer> {
    const signature = await signer.sign(file.toSign, { idempotencyKey: idempotencyKeyOf(file), signal });
    return completeSignature(file, Buffer.from(signature), {
      chain: signer.chain,
      level,
      authority,
      appendValidationData: async (tail, data) =>
        asBuffer(await pool.run('addValidationData', { body, tail, data }, load)),
      async prepareTimestamp(tail) {
        const prepared = await pool.run('addTimestamp', { body, tail }, load);
        return { ...prepared, update: asBuffer(prepared.update), digest: asBuffer(prepared.digest) };
      },
    });
  }

  /** An earlier attempt's signature is verified again, since a certificate may have expired while the job waited. */
  async function verified(file: OutputFile): Promise<OutputFile> {
    const { offset, length } = file;
    const body: Body = { object: vaultFileOf(context, attempt, object.objectId), offset, length, password };
    const load = { bytes: length, signal };
    const tail = file.signed ? file.tail : await sign(file, body, load);
    const expected = { name: file.name, level, certificateSha256: signer.keyId };
    return { ...file, tail, signed: await pool.run('checkSigned', { body, tail, expected }, load) };
  }

  return vault.blobs.files.using([object.objectId], signal, () =>
    pMap(files, verified, { concurrency: CALLS_AT_ONCE }),
  );
}

import { hash } from 'node:crypto';
import type { Decrypted } from '../../decryptors/engine.ts';
import { preAuthenticationEncoding } from '../../evidence/envelope.ts';
import { type Statement, sealStatement } from '../../evidence/statement.ts';
import type { SignerCall } from '../../store/schema.ts';
import { commitSignature, recordSignerCall, type Signed } from '../../store/signatures.ts';
import type { Attempt } from '../attempt.ts';
import type { Context } from '../context.ts';

/** Makes the bytes to sign durable, signs them, and commits. The signature is seen by nobody before that. */
export async function signOnce(
  { signer, worker, clock }: Context,
  attempt: Attempt,
  result: Decrypted,
  earlier: SignerCall | undefined,
): Promise<Signed> {
  const { signal, job } = attempt;
  const { keyId } = signer;
  const statement =
    earlier && stillHolds(earlier, keyId, result) ? earlier.statement : describe(attempt, result, keyId, clock.now());
  const idempotencyKey = hash('sha256', statement);
  const call = { jobId: job.id, tenant: job.tenant, schemaVersion: job.schemaVersion, attempt: job.attempt };

  signal.throwIfAborted();
  await attempt.save((tx) =>
    recordSignerCall(tx, { ...call, keyId, idempotencyKey, statement, calledAt: clock.now() }),
  );
  const bytes = await signer.sign(preAuthenticationEncoding(Buffer.from(statement)), { idempotencyKey, signal });
  const signature = Buffer.from(bytes).toString('base64');
  await attempt.write((tx, current) =>
    commitSignature(tx, current, { keyId, signature, resultSha256: result.sha256 }, worker.author()),
  );
  return { statement, keyId, signature };
}

/** An earlier attempt's statement is signed again, unless the key or the decryptor has been replaced since. */
function stillHolds(earlier: SignerCall, keyId: string, result: Decrypted): boolean {
  const { subject }: Statement = JSON.parse(earlier.statement);
  return earlier.keyId === keyId && subject[0].digest.sha256 === result.sha256;
}

function describe({ job }: Attempt, result: Decrypted, keyId: string, now: number): string {
  const { pages, encryption, repairs, decryptor } = result;
  const input = { digest: { sha256: job.inputSha256 ?? '' }, size: job.inputSize, pages, encryption, repairs };
  const time = new Date(now).toISOString();
  return JSON.stringify(
    sealStatement(result.sha256, { jobId: job.id, tenant: job.tenant, time, inputs: [input], decryptor, keyId }),
  );
}

import { createPrivateKey, hash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { Job } from '../../adapters/database/schema.ts';
import { makeSelfSigned } from '../../adapters/signers/self-signed.ts';
import { localSigner } from '../../adapters/signers/signer.ts';
import type { Context } from '../../engine/context.ts';
import { lookUpJob } from '../../engine/lookup.ts';
import { loadOutputs, readArtifact } from '../../engine/signing/outputs.ts';
import { history } from '../history.ts';
import { ensure, ensureDelivered, type Stage } from './stage.ts';

export async function idempotentLookup(stage: Stage): Promise<string> {
  const context = withThrowawaySigner(stage.context);
  const [specimen, other] = [await stage.specimen(), await stage.specimen()];
  const options = { embed: { level: 'B-B' } } as const;
  const [first] = await stage.seal([specimen], options, context);
  ensureDelivered(first);

  const [again] = await stage.seal([specimen], options, context);
  ensure(again?.replayed && again.jobId === first.jobId, 'A repeated submission did not give the first job.');
  const [clash] = await stage.seal([{ ...other, id: specimen.id }], options, context);
  ensure(clash?.errorClass === 'key_conflict', 'Other content under the same key was not refused.');

  const job = await lookUpJob(context, stage.caller, { key: specimen.id });
  ensure(job.id === first.jobId, 'The business key led to another job.');
  const { signerCalls, documentSignerCalls } = await history(context, job);
  ensure(signerCalls.length === 1 && documentSignerCalls.length === 1, 'A signer was called more than once.');
  ensure(
    (await digestStored(context, job)) === first.resultSha256,
    'The vault gave back other bytes than were signed.',
  );
  return 'A repeat found the first job and its PDF in the vault, and signed nothing. Other content under its key was refused.';
}

/** The installation's certificate is not put to a made-up document. */
function withThrowawaySigner(context: Context): Context {
  const { key, certificate } = makeSelfSigned('Chancery drill', new Date());
  const signer = localSigner(createPrivateKey({ key, type: 'pkcs8', format: 'der' }), [certificate]);
  return { ...context, signers: context.signers.withOnly(signer) };
}

async function digestStored(context: Context, job: Job): Promise<string | undefined> {
  const outputs = await loadOutputs(context, job);
  const file = outputs?.files[0];
  return file && hash('sha256', await buffer(readArtifact(context, job, outputs, file)));
}

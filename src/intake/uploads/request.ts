import type { Job } from '../../adapters/database/schema.ts';
import type { SecretRef } from '../../core/api/submission.ts';
import { Refusal } from '../../core/refusal.ts';
import { policyOf } from '../../core/settings/settings.ts';
import type { Context } from '../../engine/context.ts';
import { classKeyOf } from '../../engine/details.ts';
import type { Uploaded } from '../../engine/upload.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import type { Seal } from '../../kinds/seal/schema.ts';

/** What a caller asks for over HTTP. */
export type Request = { kind: 'packet'; packet: Packet } | { kind: 'seal'; seal: Seal };

/** As it is kept with its job: with its uploads, and with each password that came in it left empty. */
export type StoredRequest = Request & { inputs: Uploaded[] };

/** The passwords that came in a request. */
export interface Secrets {
  /** Tried on every document. */
  shared: string[];
  /** One a document. */
  own: (string | null)[];
  protect: string | null;
}

export function refsOf(request: Request): { own: (SecretRef | undefined)[]; protect: SecretRef | undefined } {
  if (request.kind === 'seal') return { own: [request.seal.password], protect: undefined };
  return { own: request.packet.documents.map(({ password }) => password), protect: request.packet.protect };
}

const literalOf = (ref: SecretRef | undefined) => (typeof ref === 'object' && 'password' in ref ? ref.password : null);
const emptied = (ref: SecretRef | undefined) => (literalOf(ref) === null ? ref : { password: '' });

export function secretsIn(request: Request, shared: string[]): Secrets | undefined {
  const refs = refsOf(request);
  const secrets = { shared, own: refs.own.map(literalOf), protect: literalOf(refs.protect) };
  return [...shared, ...secrets.own, secrets.protect].some(Boolean) ? secrets : undefined;
}

export function forStorage(request: Request, inputs: Uploaded[]): StoredRequest {
  if (request.kind === 'seal')
    return { kind: 'seal', seal: { ...request.seal, password: emptied(request.seal.password) }, inputs };
  const documents = request.packet.documents.map(({ file: _, ...document }) => ({
    ...document,
    password: emptied(document.password),
  }));
  return { kind: 'packet', packet: { ...request.packet, documents, protect: emptied(request.packet.protect) }, inputs };
}

export function requestOf({ keyring }: Context, job: Job): StoredRequest | undefined {
  return job.request === null ? undefined : JSON.parse(classKeyOf(keyring, job, 'workingKey').unlock(job.request));
}

/** A request reaches no file or variable, and only the secrets and signers that its tenant was given. */
export function checkEntitlements({ settings, signers }: Context, tenant: string, request: Request): void {
  const policy = policyOf(settings, tenant);
  const { own, protect } = refsOf(request);
  for (const ref of [...own, protect]) {
    if (ref === undefined || literalOf(ref) !== null || (typeof ref === 'string' && policy.secrets.includes(ref)))
      continue;
    const advice = `Write { "password": … }, or the name of a secret in tenants.${tenant}.secrets.`;
    throw new Refusal(
      `The request names a secret, file or variable that this tenant was not given. ${advice}`,
      'invalid',
    );
  }
  const signature = request.kind === 'packet' ? request.packet.signature : request.seal.embed;
  const signer = typeof signature === 'object' ? signature.signer : undefined;
  if (signer !== undefined && ![policy.require.signer ?? signers.defaultName, ...policy.signers].includes(signer)) {
    throw new Refusal(`The request names a signer that is not in tenants.${tenant}.signers.`, 'invalid');
  }
}

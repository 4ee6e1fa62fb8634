import { resolve } from 'node:path';
import type { Job } from '../adapters/database/schema.ts';
import type { JobKey } from '../adapters/keys/keyring.ts';
import { namedSecret } from '../adapters/secrets/named.ts';
import { heldSecrets, type SecretSource } from '../adapters/secrets/sources.ts';
import type { SecretRef } from '../core/api/submission.ts';
import { invalid, isOutage } from '../core/errors.ts';
import { Refusal } from '../core/refusal.ts';
import { policyOf } from '../core/settings/settings.ts';
import type { Context } from './context.ts';
import { unwrapKey } from './details.ts';
import type { JobRequest, References, SecretRefs } from './kind.ts';
import type { UploadedSubmission } from './prepare.ts';
import type { Uploaded } from './queries/objects.ts';

/** The passwords that came in a request. They are stored apart from it, so that they can be destroyed sooner. */
interface Passwords {
  /** Tried on every document. */
  shared: string[];
  /** One a document. */
  own: (string | null)[];
  protect: string | null;
  /** For each document, the secrets that it named before a repeated submission named another. */
  earlier?: string[][] | undefined;
}

/** Repeated submissions add no more than this. */
const MOST_PASSWORDS = 2000;

const literalOf = (ref: SecretRef | undefined) => (typeof ref === 'object' && 'password' in ref ? ref.password : null);
const emptied = (ref: SecretRef | undefined) => (literalOf(ref) === null ? ref : { password: '' });

/** The columns of a job that any worker can take. */
export function encryptUpload(
  key: JobKey,
  { kind, request, inputs, passwords: shared }: Omit<UploadedSubmission, 'upload'>,
  earlier?: string[][],
) {
  const { passwords, protect } = kind.references(request);
  const given: Passwords = { shared, own: passwords.map(literalOf), protect: literalOf(protect), earlier };
  const stored = kind.withSecrets(request, { passwords: passwords.map(emptied), protect: emptied(protect) });
  return {
    request: key.encrypt(JSON.stringify({ kind: kind.name, [kind.name]: stored, inputs })),
    secrets: [...shared, ...given.own, given.protect, earlier?.flat()[0]].some(Boolean)
      ? key.encrypt(JSON.stringify(given))
      : null,
  };
}

function decryptWith(key: JobKey, job: Job) {
  const stored = JSON.parse(key.decrypt(job.request ?? ''));
  const given: Passwords = job.secrets ? JSON.parse(key.decrypt(job.secrets)) : { shared: [], own: [], protect: null };
  return { request: stored[job.kind] as JobRequest, inputs: stored.inputs as Uploaded[], given };
}

export function decryptUpload({ keyring }: Context, job: Job) {
  return job.request === null ? undefined : decryptWith(unwrapKey(keyring, job, 'workingKey'), job);
}

/** The columns of `job` with the secrets of a repeated submission added to its own, if it has any that are new. */
export function addSecrets(key: JobKey, job: Job, { kind, request: repeated, passwords: shared }: UploadedSubmission) {
  const { request, inputs, given } = decryptWith(key, job);
  const [first, second] = [kind.references(request), kind.references(repeated)];
  const isName = (ref: SecretRef | undefined) => typeof ref === 'string';
  const refs = first.passwords.map((ref, index) => [second.passwords[index], ref].find(isName));
  const known = new Set([null, ...given.own, ...given.shared]);
  const all = new Set([...known, ...second.passwords.map(literalOf), ...shared]);
  if (all.size === known.size && refs.every((ref, index) => !ref || ref === first.passwords[index])) return undefined;
  const earlier = first.passwords.map((ref, index) =>
    [...(given.earlier?.[index] ?? []), ref].filter(isName).filter((name) => name !== refs[index]),
  );
  const passwords = [...all].slice(0, Math.max(known.size, MOST_PASSWORDS)).filter((password) => password !== null);
  const merged = kind.withSecrets(request, { passwords: refs, protect: second.protect });
  return encryptUpload(key, { kind, request: merged, inputs, passwords }, earlier);
}

/** `place` says where the reference stands, and `base` is the folder that a relative file is in. */
export function resolveSecret({ secrets, settings }: Context, ref: SecretRef, place: string, base = '.'): SecretSource {
  if (typeof ref === 'object' && 'password' in ref) return heldSecrets([ref.password]);
  if (typeof ref === 'object')
    return namedSecret(place, 'file' in ref ? { file: resolve(base, ref.file) } : ref, settings.vaultServer);
  // The name is left out, in case it is the password itself.
  const advice = 'Configure it, or write { "password": … } to give a password itself.';
  const fetch = () => Promise.reject(invalid(`${place} names no secret in the secrets setting. ${advice}`));
  return secrets(ref) ?? { fetch };
}

/** Where an upload's passwords come from: for each document, and for the outputs. Nothing is fetched yet. */
export function secretSourcesOf(
  context: Context,
  tenant: string,
  { passwords, protect }: SecretRefs,
  given: Partial<Passwords>,
) {
  const sourceOf = (ref: SecretRef | undefined, literal: string | null | undefined): SecretSource => ({
    fetch: (request) =>
      resolveSecret(context, literal ? { password: literal } : (ref ?? { password: '' }), 'The request').fetch(request),
  });
  // An earlier secret may have been replaced because it cannot be read.
  const earlierSource = (name: string): SecretSource => ({
    fetch: (request) =>
      (async () => sourceOf(name, null).fetch(request))().catch((error) =>
        isOutage(error) ? Promise.reject(error) : { passwords: [] },
      ),
  });
  const shared = heldSecrets(given.shared ?? []);
  return {
    documents: passwords.map((ref, index) => [
      sourceOf(ref, given.own?.[index]),
      shared,
      context.secrets.keysOf(tenant),
      ...(given.earlier?.[index] ?? []).map(earlierSource),
    ]),
    protection: protect === undefined ? undefined : sourceOf(protect, given.protect),
  };
}

/** A request reaches no file or variable, and only the secrets and signers that its tenant was given. */
export function checkEntitlements({ settings, signers }: Context, tenant: string, named: References): void {
  const policy = policyOf(settings, tenant);
  for (const ref of [...named.passwords, named.protect]) {
    if (ref === undefined || literalOf(ref) !== null || (typeof ref === 'string' && policy.secrets.includes(ref)))
      continue;
    const advice = `Write { "password": … }, or the name of a secret in tenants.${tenant}.secrets.`;
    throw new Refusal(
      `The request names a secret, file or variable that this tenant was not given. ${advice}`,
      'invalid',
    );
  }
  const { signer } = named;
  if (signer !== undefined && ![policy.require.signer ?? signers.defaultName, ...policy.signers].includes(signer))
    throw new Refusal(`The request names a signer that is not in tenants.${tenant}.signers.`, 'invalid');
}

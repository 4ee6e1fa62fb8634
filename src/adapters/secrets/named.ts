import { UsageError } from '../../core/errors.ts';
import { entryOf, type Settings } from '../../core/settings/settings.ts';
import type { HashicorpConfig, SecretConfig } from '../../core/settings/signers.ts';
import { hashicorpClient, PROBE_LIMIT_MS } from '../hashicorp/client.ts';
import { findMount, kvField } from '../hashicorp/kv.ts';
import { readLines, readVariable } from '../system/credential.ts';
import { statIfThere } from '../system/files.ts';
import { asOutage, sharedProbe } from '../system/outage.ts';
import { type KeySource, tenantKeys } from './keys.ts';
import { candidatesIn, heldSecrets, rereadSecrets, type SecretSource } from './sources.ts';

export interface NamedSecrets {
  /** Gives the source of a secret in the `secrets` setting, if there is one of that name. */
  (name: string): SecretSource | undefined;
  /** Throws `unavailable` if secrets are kept in Vault, and it is down or refuses the token. It reads no secret. */
  check(): Promise<void>;
  /** The keys in the tenant's `decryptKeys` setting. */
  keysOf(tenant: string): KeySource;
}

export function namedSecrets(settings: Settings): NamedSecrets {
  const { secrets, vaultServer, tenants } = settings;
  const keys = new Map(Object.keys(tenants).map((tenant) => [tenant, tenantKeys(settings, tenant)]));
  const keysOf = (tenant: string) => keys.get(tenant) ?? tenantKeys(settings, tenant);
  const sources = new Map<string, SecretSource>();
  function sourceOf(name: string) {
    const config = entryOf(secrets, name);
    if (config && !sources.has(name)) sources.set(name, namedSecret(`secrets.${name}`, config, vaultServer));
    return sources.get(name);
  }
  async function probe(): Promise<void> {
    // They share one server and token, so the first speaks for all.
    const [path] = Object.values(secrets).flatMap((config) => ('vault' in config ? config.vault : []));
    if (path) await findMount(hashicorpClient('secrets', vaultServer), path, { timeLimit: PROBE_LIMIT_MS });
  }
  return Object.assign(sourceOf, { keysOf, check: sharedProbe(() => probe().catch(asOutage)) });
}

/**
 * A secret that the configuration names. It is fetched anew at each use, and gives at least one password, never an
 * empty one. A file or variable that is missing is refused at once.
 */
export function namedSecret(setting: string, config: SecretConfig, vaultServer?: HashicorpConfig): SecretSource {
  if ('vault' in config) {
    const read = kvField(hashicorpClient(setting, vaultServer), config.vault, config.field);
    return { fetch: async ({ signal }) => ({ passwords: [await read(signal)] }) };
  }
  const passwords = localPasswords(setting, config);
  const isPipe = 'file' in config && !statIfThere(config.file)?.isFile();
  return isPipe ? heldSecrets(passwords) : rereadSecrets(() => localPasswords(setting, config));
}

function localPasswords(setting: string, config: { file: string } | { env: string }): string[] {
  const lines =
    'file' in config ? readLines(`${setting}.file`, config.file) : [readVariable(`${setting}.env`, config.env)];
  const passwords = candidatesIn(lines);
  if (passwords.length === 0) throw new UsageError(`${setting}: the secret is empty. Put a password there.`);
  return passwords;
}

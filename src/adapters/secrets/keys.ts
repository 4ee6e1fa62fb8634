import { resolve } from 'node:path';
import { unlessAborted } from '../../core/abort.ts';
import { UsageError } from '../../core/errors.ts';
import type { Callback } from '../../core/options.ts';
import type { Candidates, RecipientKey } from '../../core/pdf/decrypt/candidates.ts';
import { policyOf, type Settings } from '../../core/settings/settings.ts';
import { readCredential } from '../system/credential.ts';
import type { Input } from '../threads/input.ts';
import type { Pool } from '../threads/pool.ts';
import { withPasswords } from './borrow.ts';
import { type PasswordOptions, type SecretRequest, type SecretSource, secretSources } from './sources.ts';

/** Travels with a document's sources of passwords, and has none. */
export class KeySource implements SecretSource {
  readonly #read: () => Promise<RecipientKey[]>;
  #keys: RecipientKey[] | undefined;

  constructor(read: () => Promise<RecipientKey[]>) {
    this.#read = read;
  }

  fetch() {
    return { passwords: [] };
  }

  async keys(): Promise<RecipientKey[]> {
    this.#keys ??= await this.#read();
    return this.#keys;
  }
}

/** Lends `use` the passwords of `sources`, and only those of their keys that `input` may be encrypted for. */
export async function withCandidates<T>(
  pool: Pool,
  sources: readonly SecretSource[],
  { input, ...request }: { input: Input; file?: string } & Omit<SecretRequest, 'file'>,
  use: (candidates: Candidates) => Promise<T>,
): Promise<T> {
  const keys: RecipientKey[] = [];
  for (const source of new Set(sources)) if (source instanceof KeySource) keys.push(...(await source.keys()));
  const certificates = keys.map(({ certificate }) => certificate);
  const terms = { bytes: input.size, signal: request.signal };
  const fits = keys.length > 0 ? await pool.run('recipients', { input, certificates }, terms) : undefined;
  const needed = keys.filter((_, index) => fits?.[index]);
  return withPasswords(sources, { file: input.path, ...request }, (passwords) => use([...passwords, ...needed]));
}

interface Reading extends PasswordOptions {
  signal?: AbortSignal | undefined;
  askPassword?: Callback<[file: string], string | undefined | Promise<string | undefined>>;
}

/** The passwords and keys that the options name. A key that cannot be opened is refused at once. */
export async function openSources(options: Reading): Promise<SecretSource[]> {
  const { decryptKeys = [], askPassword, signal = new AbortController().signal } = options;
  const sources = secretSources(options);
  const keys: RecipientKey[] = [];
  for (const path of [decryptKeys].flat()) {
    async function* passphrases(given: string[]) {
      yield* ['', ...given];
      const ask = () => unlessAborted(signal, () => askPassword?.(path));
      for (let typed = await ask(); typed; typed = await ask()) yield typed;
    }
    const read = await withPasswords(sources, { file: resolve(path), signal }, (given) =>
      readKeys('--decrypt-key', path, passphrases(given), '--password-file or --password-env'),
    );
    keys.push(...read);
  }
  return keys.length > 0 ? [...sources, new KeySource(async () => keys)] : sources;
}

/** The keys that the settings give a tenant. They are read at their first use. */
export function tenantKeys(settings: Settings, tenant: string): KeySource {
  return new KeySource(async () => {
    const keys: RecipientKey[] = [];
    for (const [index, config] of policyOf(settings, tenant).decryptKeys.entries()) {
      const setting = `tenants.${tenant}.decryptKeys[${index}]`;
      const { value = '' } = readCredential(setting, 'password', config);
      keys.push(...(await readKeys(setting, config.file, [value], 'passwordFile or passwordEnv')));
    }
    return keys;
  });
}

async function readKeys(setting: string, path: string, passphrases: string[] | AsyncIterable<string>, where: string) {
  // PKCS#12 needs forge, which a run without keys should not load.
  const keys = await (await import('./key-file.ts')).readKeyFile(setting, path, passphrases);
  if (!keys) throw new UsageError(`${setting}: no password given opens ${path}. Give its passphrase with ${where}.`);
  return keys;
}

import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import type { Clock } from '../../core/clock.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import { Servers } from '../../core/pki/http.ts';
import { problemsOfChain } from '../../core/pki/verify/chain.ts';
import { entryOf, type Settings } from '../../core/settings/settings.ts';
import type { Transaction } from '../database/store.ts';
import { type Keyring, newEvidenceKey } from '../keys/keyring.ts';
import { asOutage } from '../system/outage.ts';
import { checkedSigner, fileSigner, keySigner, type ReadySigner, type Signer } from './evidence.ts';
import { openSigner } from './open.ts';
import { checkedDocumentSigner, type DocumentSigner, localSigner, type ReadyDocumentSigner } from './signer.ts';

export interface OwnSigners {
  /** Signs the evidence, instead of the installation's own key. */
  signer?: Signer | undefined;
  /** Makes the signatures inside PDFs. It is the default signer, and is named `custom`. */
  documentSigner?: DocumentSigner | undefined;
}

interface SignerEnvironment {
  /** The data directory. */
  data: string;
  clock: Clock;
  trust: Buffer[];
}

const BUILT_IN = 'builtin';
const CUSTOM = 'custom';
const privateKey = (der: Buffer) => createPrivateKey({ key: der, type: 'pkcs8', format: 'der' });

/** Checks what can be checked of the signers without a store, so that a mistake makes no data directory. */
export function givenSigners(settings: Settings, own: OwnSigners) {
  const { evidenceKeyFile, signers, tenants } = settings;
  const configured = Object.keys(signers);
  const taken = configured.find((name) => [BUILT_IN, CUSTOM].includes(name));
  if (taken) throw new UsageError(`signers: the name "${taken}" is taken. Choose another.`);
  if (!settings.signer && !own.documentSigner && configured.length > 1) {
    throw new UsageError(`signer: say which of ${configured.join(', ')} is the default.`);
  }
  const names = [BUILT_IN, ...configured, ...(own.documentSigner ? [CUSTOM] : [])];
  const chosen = [
    ['signer', settings.signer],
    ...Object.entries(tenants).map(([name, { require }]) => [`tenants.${name}.require.signer`, require.signer]),
  ];
  for (const [setting, name] of chosen) {
    if (name && !names.includes(name)) throw new UsageError(`${setting}: "${name}" is not in signers.`);
  }
  return {
    names,
    defaultName: settings.signer ?? names.at(-1) ?? BUILT_IN,
    evidence: own.signer ? checkedSigner(own.signer) : evidenceKeyFile ? fileSigner(evidenceKeyFile) : undefined,
    isCustom: own.signer !== undefined,
    custom: own.documentSigner && checkedDocumentSigner(own.documentSigner, 'documentSigner'),
  };
}

/** The keys that sign evidence and PDFs. Each is opened when it is first needed. */
export class Signers {
  /** The servers of timestamps and revocation, as all jobs share them. */
  readonly servers: Servers;
  readonly names: string[];
  readonly defaultName: string;
  readonly #settings: Settings;
  readonly #keyring: Keyring;
  readonly #given: ReturnType<typeof givenSigners>;
  readonly #environment: SignerEnvironment;
  readonly #opened = new Map<string | Buffer, Promise<ReadyDocumentSigner>>();
  readonly #evidence = new WeakMap<Buffer, ReadySigner>();
  #making: Promise<void> | undefined;

  constructor(
    settings: Settings,
    keyring: Keyring,
    given: ReturnType<typeof givenSigners>,
    environment: SignerEnvironment,
  ) {
    this.servers = new Servers(environment.clock);
    this.#environment = environment;
    this.#settings = settings;
    this.#keyring = keyring;
    this.#given = given;
    this.names = given.names;
    this.defaultName = given.defaultName;
  }

  get isOwnEvidenceKey(): boolean {
    return this.#given.evidence === undefined;
  }

  get evidence(): ReadySigner {
    return this.#given.evidence ?? this.#newestOwn();
  }

  /** Your own signer is called for jobs alone, so the installation's key signs checkpoints in its place. */
  get checkpoints(): ReadySigner {
    return this.#given.isCustom ? this.#newestOwn() : this.evidence;
  }

  #newestOwn(): ReadySigner {
    return this.#evidenceSigner(this.#keyring.generations('evidence')[0] as Buffer);
  }

  /** The current key first, then those of the installation's own that `hasSigned` or that it replaced. */
  publicKeys(hasSigned: (keyId: string) => boolean): KeyObject[] {
    const own = this.#keyring.generations('evidence').map((der) => this.#evidenceSigner(der));
    const given = this.#given.evidence;
    return (given ? [given, ...own.filter(({ keyId }) => hasSigned(keyId))] : own).map(({ publicKey }) => publicKey);
  }

  /** The certificates of the built-in signer as PEM, the current one first. */
  async certificates(): Promise<string> {
    await this.named(BUILT_IN);
    const generations = this.#keyring.generations('document');
    return generations.map((record) => new X509Certificate(unpack(record).certificate).toString()).join('');
  }

  async named(name: string): Promise<ReadyDocumentSigner> {
    if (name === BUILT_IN) return this.#builtIn();
    if (name === CUSTOM && this.#given.custom) return this.#given.custom;
    const config = entryOf(this.#settings.signers, name);
    if (!config)
      throw new JobError('unavailable', `The signer "${name}" is not in this process's signers. Configure it.`);
    const digest = (parts: string[]) => this.#keyring.derived('refused PIN', ...parts).toString('hex');
    const refusedPins = { path: join(this.#environment.data, 'refused-pins'), digest };
    return this.#once(name, () => openSigner(`signers.${name}`, config, this.#settings.vaultServer, refusedPins));
  }

  /** The same evidence keys, with `signer` alone for PDFs. */
  withOnly(signer: ReadyDocumentSigner): Signers {
    const given = { ...this.#given, names: [CUSTOM], defaultName: CUSTOM, custom: signer };
    return new Signers({ ...this.#settings, signers: {} }, this.#keyring, given, this.#environment);
  }

  /** Makes a bad key or chain fail at the start. */
  async openAll(): Promise<void> {
    for (const name of this.#inUse()) {
      const fault = this.#faultIn(name, await this.named(name));
      if (fault) throw new UsageError(fault);
    }
  }

  /** Gives a signer whose signatures would verify now, or throws `unavailable`. */
  async sound(name: string): Promise<ReadyDocumentSigner> {
    const signer = await this.named(name);
    const fault = this.#faultIn(name, signer);
    if (fault) throw new JobError('unavailable', fault);
    return signer;
  }

  /** Throws `unavailable`, with the cause, if one of these signers cannot sign now. It is cheap, and signs nothing. */
  async check(names?: string[]): Promise<void> {
    const checked = names?.filter((name) => this.#exists(name)) ?? this.#inUse();
    await Promise.all(checked.map(async (name) => (await this.sound(name)).check?.())).catch(asOutage);
  }

  #inUse(): string[] {
    return this.names.filter((name) => this.#exists(name) && (name !== BUILT_IN || name === this.defaultName));
  }

  /** The built-in signer is made only when it is needed. */
  #exists(name: string): boolean {
    return name === BUILT_IN ? this.#keyring.generations('document').length > 0 : this.names.includes(name);
  }

  #faultIn(name: string, { chain }: ReadyDocumentSigner): string | undefined {
    const problems = problemsOfChain(chain, 'signing', this.#environment.trust);
    if (problems.length === 0) return undefined;
    const setting = name === CUSTOM ? 'documentSigner' : name === BUILT_IN ? 'The built-in signer' : `signers.${name}`;
    const advice =
      name === BUILT_IN ? 'Check the clock, or run "chancery keys rotate signing".' : 'Replace that certificate.';
    return `${setting}: its signatures would not verify. ${problems.join(' ')} ${advice}`;
  }

  /** Replaces the installation's own keys. The earlier ones stay, for their public halves. */
  async rotate(record?: (tx: Transaction) => void): Promise<void> {
    await this.#keyring.refresh();
    await this.#keyring.add({ evidence: newEvidenceKey(), document: await this.#newDocumentKey() }, 0, record);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#opened.values()].map(async (opening) => (await opening).close()));
  }

  async #builtIn(): Promise<ReadyDocumentSigner> {
    const [record] = this.#keyring.generations('document');
    if (record) {
      return this.#once(record, async () => {
        const { key, certificate } = unpack(record);
        return localSigner(privateKey(key), [certificate]);
      });
    }
    this.#making ??= this.#newDocumentKey()
      .then((document) =>
        this.#keyring.generations('document').length > 0 ? undefined : this.#keyring.add({ document }),
      )
      .finally(() => {
        this.#making = undefined;
      });
    await this.#making;
    return this.#builtIn();
  }

  async #newDocumentKey(): Promise<Buffer> {
    const { makeSelfSigned } = await import('./self-signed.ts');
    const { key, certificate } = makeSelfSigned(this.#settings.signerName, new Date());
    return Buffer.from(JSON.stringify([key.toString('base64'), certificate.toString('base64')]));
  }

  /** A failure is not remembered, since a signer that is down may come back. */
  #once(id: string | Buffer, open: () => Promise<ReadyDocumentSigner>): Promise<ReadyDocumentSigner> {
    const opening = this.#opened.get(id) ?? open();
    this.#opened.set(id, opening);
    opening.catch(() => this.#opened.delete(id));
    return opening;
  }

  #evidenceSigner(der: Buffer): ReadySigner {
    const signer = this.#evidence.get(der) ?? keySigner(privateKey(der));
    this.#evidence.set(der, signer);
    return signer;
  }
}

function unpack(record: Buffer): { key: Buffer; certificate: Buffer } {
  const [key, certificate]: [string, string] = JSON.parse(record.toString());
  return { key: Buffer.from(key, 'base64'), certificate: Buffer.from(certificate, 'base64') };
}

import { createHash } from 'node:crypto';
import { messageOf, orUndefined, UsageError } from '../../../core/errors.ts';
import type { Algorithm } from '../../../core/pki/algorithm.ts';
import { sequence, unsigned } from '../../../core/pki/der.ts';
import type { SignerConfigOf } from '../../../core/settings/signers.ts';
import { readCredential } from '../../system/credential.ts';
import { SignerDown } from '../../system/outage.ts';
import type { Module } from './module.ts';
import { TokenObjects } from './objects.ts';
import { type RefusalFolder, readRefusal } from './refusals.ts';

/** Enough for RSA of 16,384 bits. */
const LONGEST_SIGNATURE = 2048;
/** The state of a read-only session that is logged in. pkcs11js does not export it. */
const CKS_RO_USER_FUNCTIONS = 1;
const PIN_REFUSALS = ['CKR_PIN_INCORRECT', 'CKR_PIN_INVALID', 'CKR_PIN_LEN_RANGE'];

interface Connection {
  objects: TokenObjects;
  key: Buffer;
  /** Some cards want the PIN again for every signature. */
  alwaysAuthenticate: boolean;
}

/** A private key on a token, reached by one session. Its methods must not overlap. */
export class TokenKey {
  readonly #setting: string;
  readonly #config: SignerConfigOf<'pkcs11'>;
  readonly #module: Module;
  readonly #refusedPins: RefusalFolder | undefined;
  #connection: Connection | undefined;

  constructor(setting: string, config: SignerConfigOf<'pkcs11'>, module: Module, refusedPins?: RefusalFolder) {
    this.#setting = setting;
    this.#config = config;
    this.#module = module;
    this.#refusedPins = refusedPins;
  }

  connect(): Connection {
    this.#connection ??= this.#newConnection();
    return this.#connection;
  }

  disconnect(): void {
    this.#connection = undefined;
    this.#module.closeSession(this);
  }

  /** Throws unless the token is there and logged in, or can be. */
  check(): void {
    const { api } = this.#module;
    const session = this.#connection?.objects.session;
    if (session && orUndefined(() => api.C_GetSessionInfo(session).state) === CKS_RO_USER_FUNCTIONS) return;
    this.disconnect();
    this.connect();
  }

  async sign(bytes: Buffer, { kind, hash }: Algorithm): Promise<Buffer> {
    const { api, ck } = this.#module;
    const input = kind === 'rsa' ? bytes : createHash(hash).update(bytes).digest();
    try {
      const session = this.#begin(kind === 'rsa' ? ck.CKM_SHA256_RSA_PKCS : ck.CKM_ECDSA);
      const signature = await api.C_SignAsync(session, input, Buffer.alloc(LONGEST_SIGNATURE));
      return kind === 'rsa' ? signature : ecdsaAsDer(signature);
    } catch (error) {
      this.disconnect();
      throw error;
    }
  }

  /** A lost session shows here, before anything is signed, so it is safe to try again on a new one. */
  #begin(mechanism: number): Buffer {
    const { api, ck } = this.#module;
    const begin = ({ objects: { session }, key, alwaysAuthenticate }: Connection) => {
      api.C_SignInit(session, { mechanism }, key);
      if (alwaysAuthenticate) this.#logIn(session, ck.CKU_CONTEXT_SPECIFIC);
      return session;
    };
    try {
      if (this.#connection) return begin(this.#connection);
    } catch {
      this.disconnect();
    }
    return begin(this.connect());
  }

  #newConnection(): Connection {
    const { ck } = this.#module;
    const { token, key: label } = this.#config;
    const session = this.#module.openSession(this, token);
    if (!session)
      throw new SignerDown(`${this.#setting}.token: no token is labelled "${token}". Check that it is present.`);
    this.#logIn(session, ck.CKU_USER);
    const objects = new TokenObjects(this.#module, session);
    const keys = objects.privateKeys(label);
    const [key] = keys;
    if (!key || keys.length > 1) {
      throw new UsageError(
        `${this.#setting}.key: the token has ${keys.length} private keys labelled "${label}". Name one.`,
      );
    }
    if (!objects.flag(key, ck.CKA_SIGN)) {
      throw new UsageError(`${this.#setting}.key: the token forbids signing with it. Name a key that has CKA_SIGN.`);
    }
    return { objects, key, alwaysAuthenticate: objects.flag(key, ck.CKA_ALWAYS_AUTHENTICATE) };
  }

  #logIn(session: Buffer, user: number): void {
    const { api, ck } = this.#module;
    const { setting, value: pin = '' } = readCredential(this.#setting, 'pin', this.#config);
    const { label, serialNumber, flags } = api.C_GetTokenInfo(api.C_GetSessionInfo(session).slotID);
    const refusal = readRefusal([label, serialNumber], pin, this.#refusedPins);
    if (refusal.isKnown) throw wrongPin(setting, refusal.file);
    // Other machines and programs use up tries too.
    if (flags & ck.CKF_USER_PIN_FINAL_TRY) {
      throw new UsageError(
        `${setting}: one more wrong PIN would lock the token, so none was offered. Log in once with the token's own tool.`,
      );
    }
    try {
      api.C_Login(session, user, pin);
    } catch (error) {
      if (messageOf(error) === 'CKR_USER_ALREADY_LOGGED_IN') return;
      if (!PIN_REFUSALS.includes(messageOf(error))) throw error;
      orUndefined(refusal.record);
      throw wrongPin(setting, refusal.file, { cause: error });
    }
  }
}

function wrongPin(setting: string, record: string | undefined, options?: ErrorOptions): UsageError {
  const undo = record ? ` If the token has since been given this PIN, delete ${record} and start again.` : '';
  return new UsageError(
    `${setting}: the token refused the PIN, which is not offered again lest it lock. Correct it.${undo}`,
    options,
  );
}

/** A token gives r and s side by side, and CMS wants an ECDSA-Sig-Value (RFC 5753 §7.2). */
function ecdsaAsDer(signature: Buffer): Buffer {
  const halves = [signature.subarray(0, signature.length / 2), signature.subarray(signature.length / 2)];
  return sequence(...halves.map(unsigned));
}

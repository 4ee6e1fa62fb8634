import { createHash } from 'node:crypto';
import { messageOf, UsageError } from '../../lifecycle/errors.ts';
import type { Algorithm } from '../../pki/algorithm.ts';
import { sequence, unsigned } from '../../pki/der.ts';
import { readCredential } from '../../secrets/credential.ts';
import type { SignerConfigOf } from '../config.ts';
import type { Module } from './module.ts';
import { TokenObjects } from './objects.ts';

/** Enough for RSA of 16,384 bits. */
const LONGEST_SIGNATURE = 2048;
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
  /** A few wrong tries lock a token, so no job's retry offers the same PIN again. */
  readonly #refusedPins = new Set<string>();
  #connection: Connection | undefined;

  constructor(setting: string, config: SignerConfigOf<'pkcs11'>, module: Module) {
    this.#setting = setting;
    this.#config = config;
    this.#module = module;
  }

  connect(): Connection {
    this.#connection ??= this.#newConnection();
    return this.#connection;
  }

  disconnect(): void {
    this.#connection = undefined;
    this.#module.closeSession(this);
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
      throw new UsageError(`${this.#setting}.token: no token is labelled "${token}". Check that it is present.`);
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
    const { setting, value: pin = '' } = readCredential(this.#setting, 'pin', this.#config);
    const digest = createHash('sha256').update(pin).digest('hex');
    if (this.#refusedPins.has(digest)) throw wrongPin(setting);
    try {
      this.#module.api.C_Login(session, user, pin);
    } catch (error) {
      if (messageOf(error) === 'CKR_USER_ALREADY_LOGGED_IN') return;
      if (!PIN_REFUSALS.includes(messageOf(error))) throw error;
      this.#refusedPins.add(digest);
      throw wrongPin(setting);
    }
  }
}

function wrongPin(setting: string): UsageError {
  return new UsageError(
    `${setting}: the token refused the PIN. Correct it before trying again, or the token may lock.`,
  );
}

/** A token gives r and s side by side, and CMS wants an ECDSA-Sig-Value (RFC 5753 §7.2). */
function ecdsaAsDer(signature: Buffer): Buffer {
  const halves = [signature.subarray(0, signature.length / 2), signature.subarray(signature.length / 2)];
  return sequence(...halves.map(unsigned));
}

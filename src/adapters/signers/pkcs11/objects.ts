import type { X509Certificate } from 'node:crypto';
import { orUndefined } from '../../../core/errors.ts';
import { certificateOf } from '../../../core/pki/verify/certificate.ts';
import { certificatesIn } from '../chain.ts';
import type { Template } from './binding.ts';
import type { Module } from './module.ts';

const MOST_OBJECTS = 1024;

/** What a logged-in session can see on its token. */
export class TokenObjects {
  readonly #module: Module;
  readonly session: Buffer;

  constructor(module: Module, session: Buffer) {
    this.#module = module;
    this.session = session;
  }

  privateKeys(label: string): Buffer[] {
    const { ck } = this.#module;
    return this.#find(ck.CKO_PRIVATE_KEY, [{ type: ck.CKA_LABEL, value: label }]);
  }

  certificates(): X509Certificate[] {
    const { ck } = this.#module;
    return this.#find(ck.CKO_CERTIFICATE, []).flatMap((each) => certificatesIn(this.#read(each, ck.CKA_VALUE) ?? ''));
  }

  flag(object: Buffer, type: number): boolean {
    return Boolean(this.#read(object, type)?.[0]);
  }

  /** Tells the certificates of a private key by their public keys. Undefined if the token does not show that key's. */
  matcherFor(key: Buffer): ((certificate: X509Certificate) => boolean) | undefined {
    const { ck } = this.#module;
    const modulus = this.#read(key, ck.CKA_MODULUS);
    if (modulus) return (certificate) => modulusOf(certificate) === numberIn(modulus);
    const id = this.#read(key, ck.CKA_ID);
    const [twin, another] = id ? this.#find(ck.CKO_PUBLIC_KEY, [{ type: ck.CKA_ID, value: id }]) : [];
    const point = twin && !another && this.#read(twin, ck.CKA_EC_POINT);
    // The standard wraps the point in an octet string, and some tokens do not.
    return point ? (certificate) => endsWith(point, keyBitsOf(certificate)) : undefined;
  }

  #find(objectClass: number, template: Template): Buffer[] {
    const { api, ck } = this.#module;
    api.C_FindObjectsInit(this.session, [{ type: ck.CKA_CLASS, value: objectClass }, ...template]);
    try {
      return api.C_FindObjects(this.session, MOST_OBJECTS);
    } finally {
      api.C_FindObjectsFinal(this.session);
    }
  }

  #read(object: Buffer, type: number): Buffer | undefined {
    const value = orUndefined(() => this.#module.api.C_GetAttributeValue(this.session, object, [{ type }])[0]?.value);
    return value?.length ? value : undefined;
  }
}

const numberIn = (bytes: Buffer) => BigInt(`0x0${bytes.toString('hex')}`);
const endsWith = (bytes: Buffer, end: Buffer | undefined) => !!end && bytes.subarray(-end.length).equals(end);

function modulusOf(certificate: X509Certificate): bigint | undefined {
  const modulus = orUndefined(() => certificate.publicKey.export({ format: 'jwk' }).n);
  return modulus === undefined ? undefined : numberIn(Buffer.from(modulus, 'base64url'));
}

const keyBitsOf = ({ raw }: X509Certificate) => orUndefined(() => certificateOf(raw).keyBits);

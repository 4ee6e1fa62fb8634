import { hash, type KeyObject } from 'node:crypto';
import * as z from 'zod';

export const PAYLOAD_TYPE = 'application/vnd.in-toto+json';

export const envelopeSchema = z.object({
  payloadType: z.string(),
  payload: z.string(),
  signatures: z.array(z.object({ keyid: z.string().optional(), sig: z.string() })).min(1),
});

/** A DSSE envelope. */
export type Envelope = z.infer<typeof envelopeSchema>;

/** DSSE's pre-authentication encoding: the bytes that are signed. */
export function preAuthenticationEncoding(payload: Buffer, payloadType = PAYLOAD_TYPE): Buffer {
  const prefix = `DSSEv1 ${Buffer.byteLength(payloadType)} ${payloadType} ${payload.length} `;
  return Buffer.concat([Buffer.from(prefix), payload]);
}

export function envelopeOf(signed: { statement: string; keyId: string; signature: string }): Envelope {
  return {
    payloadType: PAYLOAD_TYPE,
    payload: Buffer.from(signed.statement).toString('base64'),
    signatures: [{ keyid: signed.keyId, sig: signed.signature }],
  };
}

export function envelopeText(envelope: Envelope): string {
  return `${JSON.stringify(envelope, null, 2)}\n`;
}

/** The SHA-256 of the public key's DER SubjectPublicKeyInfo. */
export function keyIdOf(publicKey: KeyObject): string {
  return hash('sha256', publicKey.export({ type: 'spki', format: 'der' }));
}

import { hash } from 'node:crypto';
import * as z from 'zod';

const digest = z.object({ sha256: z.string().regex(/^[0-9a-f]{64}$/) });
const subject = z.object({ name: z.string(), digest });

const supplierSignature = z.object({
  kind: z.string(),
  certificateSha256: z.string().nullable(),
  intact: z.boolean(),
  coversWholeFile: z.boolean(),
  laterChanges: z.string(),
  trusted: z.boolean(),
  valid: z.boolean(),
});

const input = z.object({
  digest,
  size: z.number(),
  pages: z.number(),
  encryption: z.object({ cipher: z.string(), revision: z.number() }).nullable(),
  repairs: z.array(z.string()),
  signatures: z.array(supplierSignature).optional(),
});
const letter = z.object({
  renderer: z.object({ name: z.string(), version: z.string() }),
  fonts: z.array(z.string()),
  images: z.array(subject),
});
const packetInput = input.extend({
  id: z.string(),
  mediaType: z.string(),
  losses: z.array(z.string()),
  letter: letter.optional(),
});
const embedded = z.object({ level: z.string(), certificateSha256: z.string() });

const predicate = z.object({
  jobId: z.string(),
  tenant: z.string(),
  time: z.iso.datetime(),
  decryptor: z.object({ name: z.string(), outputFormat: z.string() }),
  algorithms: z.object({ digest: z.literal('sha256'), signature: z.literal('ed25519') }),
  keyId: z.string(),
  warnings: z.array(z.string()).optional(),
});

const _type = z.literal('https://in-toto.io/Statement/v1');

const sealSchema = z.object({
  _type,
  subject: z.tuple([subject]),
  predicateType: z.literal('urn:chancery:seal:v1'),
  predicate: predicate.extend({
    supersedes: z.string().optional(),
    inputs: z.tuple([input.extend({ containers: z.array(z.object({ digest })).optional() })]),
    embedded: embedded.extend({ unsigned: digest }).optional(),
  }),
});

const packetSchema = z.object({
  _type,
  subject: z.array(subject).min(1),
  predicateType: z.literal('urn:chancery:packet:v1'),
  predicate: predicate.extend({
    inputs: z.array(packetInput),
    template: z.object({ name: z.string(), version: z.string(), digest }).nullable(),
    embedded: embedded.extend({ encrypted: z.boolean() }),
    supersedes: z.string().nullable(),
  }),
});

/** An in-toto Statement v1. docs/formats.md describes each field. */
export const statementSchema = z.discriminatedUnion('predicateType', [sealSchema, packetSchema]);

export type Statement = z.infer<typeof statementSchema>;
export type SealStatement = z.infer<typeof sealSchema>;
export type PacketStatement = z.infer<typeof packetSchema>;
export type SupplierSignature = z.infer<typeof supplierSignature>;
export type PacketInputFacts = z.infer<typeof packetInput>;

const algorithms = { digest: 'sha256', signature: 'ed25519' } as const;

/** The subject's name is fixed, since a file's own name may be personal. */
export function sealStatement(sha256: string, facts: Omit<SealStatement['predicate'], 'algorithms'>): SealStatement {
  return {
    _type: _type.value,
    subject: [{ name: 'result.pdf', digest: { sha256 } }],
    predicateType: 'urn:chancery:seal:v1',
    predicate: { ...facts, algorithms },
  };
}

export function packetStatement(
  files: { name: string; sha256: string }[],
  facts: Omit<PacketStatement['predicate'], 'algorithms'>,
): PacketStatement {
  return {
    _type: _type.value,
    subject: files.map(({ name, sha256 }) => ({ name, digest: { sha256 } })),
    predicateType: 'urn:chancery:packet:v1',
    predicate: { ...facts, algorithms },
  };
}

/** One digest for a job's inputs or results: that of the only one, or else of all their digests, one a line. */
export function jointDigest(digests: string[]): string {
  const [only] = digests;
  return only && digests.length === 1 ? only : hash('sha256', digests.map((line) => `${line}\n`).join(''));
}

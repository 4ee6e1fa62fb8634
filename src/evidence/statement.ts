import { z } from 'zod';

const digest = z.object({ sha256: z.string().regex(/^[0-9a-f]{64}$/) });

const sealPredicate = z.object({
  jobId: z.string(),
  tenant: z.string(),
  time: z.iso.datetime(),
  inputs: z.tuple([
    z.object({
      digest,
      size: z.number(),
      pages: z.number(),
      encryption: z.object({ cipher: z.string(), revision: z.number() }).nullable(),
      repairs: z.array(z.string()),
    }),
  ]),
  decryptor: z.object({ name: z.string(), outputFormat: z.string() }),
  algorithms: z.object({ digest: z.literal('sha256'), signature: z.literal('ed25519') }),
  keyId: z.string(),
});

/** An in-toto Statement v1. docs/formats.md describes each field. */
export const statementSchema = z.object({
  _type: z.literal('https://in-toto.io/Statement/v1'),
  subject: z.tuple([z.object({ name: z.string(), digest })]),
  predicateType: z.literal('urn:chancery:seal:v1'),
  predicate: sealPredicate,
});

export type Statement = z.infer<typeof statementSchema>;

/** The subject's name is fixed, since a file's own name may be personal. */
export function sealStatement(resultSha256: string, facts: Omit<Statement['predicate'], 'algorithms'>): Statement {
  return {
    _type: 'https://in-toto.io/Statement/v1',
    subject: [{ name: 'result.pdf', digest: { sha256: resultSha256 } }],
    predicateType: 'urn:chancery:seal:v1',
    predicate: { ...facts, algorithms: { digest: 'sha256', signature: 'ed25519' } },
  };
}

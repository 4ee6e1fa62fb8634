// The promises of docs/architecture.md, asserted from outside: from rows, files and the signer's own record.
// It imports nothing of the product, so that a mistake there is not repeated here.
import { AssertionError } from 'node:assert';
import type { KeyObject } from 'node:crypto';
import { history, messages, outcome } from './rules/lifecycle.ts';
import { acknowledgements, deletions, holds, withdrawals } from './rules/promises.ts';
import { evidence, results, signatures, signerRecord } from './rules/signing.ts';
import { inputs, plaintext, reservations, vault } from './rules/storage.ts';

type Call = { bytes: Buffer; idempotencyKey: string };

/** What to look at. A part that is left out is not checked, and costs nothing. */
export interface Scene {
  /** Gives the rows of a `select` that suits both SQLite and PostgreSQL. */
  query(sql: string): object[] | Promise<object[]>;
  /** Work is under way, or a cleanup incident stands: only what must hold at every moment is checked. */
  unsettled?: boolean;
  /** How many jobs must be in each state, such as `{ delivered: 2 }`. No job may be in another. */
  states?: Record<string, number>;
  /** The calls that the signers themselves saw. */
  signerCalls?: Call[];
  documentSignerCalls?: Call[];
  /** The evidence key. Without it no signature is verified. */
  publicKey?: KeyObject | string;
  /** The folder of the job directories, or the paths that still hold plaintext. */
  work?: string | string[];
  /** The folder of the vault, or the ids of its objects. */
  vault?: string | string[];
  /** The folders of `--evidence` and `--out`. Once settled, each must have every delivered job's files. */
  evidence?: string;
  out?: string;
  /** The messages that recipients received. */
  messages?: { id: string; sentAt?: number }[];
  /** Whether the vault may have objects that are on no record, as after a restore. */
  mayHaveStrays?: boolean;
  /** When each backup's file that exists was begun. */
  backups?: number[];
  /** What callers were told. See rules/promises.ts. */
  acknowledged?: Record<string, Iterable<unknown>>;
  /** Each input's path, and the SHA-256 that it had at first. */
  inputs?: Record<string, string>;
  /** Passwords and document text, and the folders in which no file may have them. */
  secrets?: { texts: string[]; folders: string[] };
}

/** Throws, naming every broken promise. Otherwise gives the rows that it read. */
export async function check(scene: Scene) {
  const rows = await rowsOf(scene);
  const broken = Object.entries(RULES).flatMap(([name, rule]) =>
    [...rule(rows, scene)].map((breach) => `${name}: ${breach}`),
  );
  if (broken.length > 0) throw new AssertionError({ message: `Broken promises:\n${broken.join('\n')}` });
  return rows;
}

const RULES = {
  outcome,
  history,
  signatures,
  signerRecord,
  evidence,
  results,
  plaintext,
  reservations,
  vault,
  messages,
  inputs,
  acknowledgements,
  withdrawals,
  holds,
  deletions,
};

/** A job whose events have expired has no history to check, and is set apart. */
async function rowsOf({ query, vault, messages, documentSignerCalls, acknowledged }: Scene) {
  const all = (table, columns = '*') => query(`select ${columns} from "${table}"`);
  const eventRows = await query('select "position", "body" from "events" order by "sequence"');
  const jobs = await all(
    'jobs',
    '"id", "tenant", "kind", "keyDigest", "state", "errorClass", "resultSha256", "deadline", "deleted", "workingKey", "artifactKey"',
  );
  const expired = jobs.filter(({ deleted }) => deleted >= 4);
  const isCurrent = ({ id, jobId = id }) => !expired.some((job) => job.id === jobId);
  return {
    eventRows,
    events: eventRows.map(({ body }) => JSON.parse(body)),
    jobs: jobs.filter(isCurrent),
    expired,
    attempts: await all(
      'attempts',
      '"id", "jobId", "number", "directory", "memoryBytes", "diskBytes", "purgedAt", "purgeError", "errorClass"',
    ),
    signatures: (await all('signatures')).filter(isCurrent),
    calls: await all('signerCalls'),
    documentCalls: documentSignerCalls ? await all('documentSignerCalls') : [],
    objects: vault ? await all('objects') : [],
    deliveries: messages ? await all('deliveries') : [],
    copies: acknowledged ? await all('copies') : [],
  };
}

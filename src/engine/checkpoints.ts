import { keepCheckpoint, listTenants, TreeReader } from '../adapters/database/log.ts';
import { select } from '../adapters/database/statements.ts';
import type { Db } from '../adapters/database/store.ts';
import { isOutage } from '../core/errors.ts';
import { type Checkpoint, checkpointText, parseCheckpoint, signedNote } from '../core/evidence/checkpoint.ts';
import { consistencySpans, isConsistent } from '../core/evidence/merkle.ts';
import { NotVerified } from '../core/evidence/verifier.ts';
import type { Context } from './context.ts';

interface SignedCheckpoint extends Checkpoint {
  note: string;
}

export const installationIdOf = ({ keyring }: Context): string => keyring.derived('installation').toString('hex', 0, 8);

export const originOf = (context: Context, tenant: string): string => `chancery/${installationIdOf(context)}/${tenant}`;

const newCipher = ({ keyring }: Context, tenant: string) => keyring.cipherFor(`checkpoint of ${tenant}`);

export async function lastCheckpoint(context: Context, db: Db, tenant: string): Promise<SignedCheckpoint | undefined> {
  const [log] = await select(db, 'logs', { tenant });
  if (!log?.checkpoint) return undefined;
  try {
    const note = newCipher(context, tenant).decrypt(log.checkpoint);
    return { ...parseCheckpoint(note), note };
  } catch (error) {
    throw new NotVerified('The stored checkpoint was changed.', { cause: error });
  }
}

/** Signs the log as `db` has it, but never one that contradicts the last checkpoint. */
export async function signCheckpoint(context: Context, db: Db, tenant: string): Promise<SignedCheckpoint> {
  const { store, signers } = context;
  const last = await lastCheckpoint(context, db, tenant);
  const tree = new TreeReader(db, tenant);
  const head = await tree.head();
  const proof = last && last.size <= head.size ? await tree.hashesOf(consistencySpans(last.size, head.size)) : [];
  if (last && !isConsistent(last, head, proof))
    throw new NotVerified(`The log contradicts its own checkpoint of ${last.size} events: it was rewritten.`);

  // A restore must bring back every event that a checkpoint covers.
  if (head.size !== last?.size) await store.flushJournal();
  const checkpoint = { origin: originOf(context, tenant), ...head };
  const text = checkpointText(checkpoint);
  const { sign, publicKey, keyId } = signers.checkpoints;
  const signature = await sign(Buffer.from(text), { idempotencyKey: text, signal: new AbortController().signal });
  const note = signedNote(text, checkpoint.origin, publicKey, signature);
  if (note !== last?.note) {
    const row = { tenant, checkpoint: newCipher(context, tenant).encrypt(note), size: head.size, keyId };
    // It is true without being stored, so an export or a receipt needs no write. The periodic task stores it later.
    await store
      .write((tx) => keepCheckpoint(tx.db, row), { locks: [`checkpoint ${tenant}`], journal: 'never' })
      .catch((error) => isOutage(error) || Promise.reject(error));
  }
  return { ...checkpoint, note };
}

/** For a message, which goes out even if the log cannot be attested. */
export function findSignedCheckpoint(context: Context, tenant: string): Promise<string | null> {
  return context.store
    .read((db) => signCheckpoint(context, db, tenant))
    .then(
      ({ note }) => note,
      (error) => (error instanceof NotVerified ? null : Promise.reject(error)),
    );
}

export async function signCheckpoints(context: Context): Promise<void> {
  for (const tenant of await context.store.read(listTenants)) await findSignedCheckpoint(context, tenant);
}

import type { KeyObject } from 'node:crypto';
import { hashesAt, listLogs, TILE, TreeReader } from '../../adapters/database/log.ts';
import type { Db } from '../../adapters/database/store.ts';
import { LogChecker } from '../../core/evidence/log.ts';
import { rootOf } from '../../core/evidence/merkle.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { lastCheckpoint, originOf, signCheckpoint } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { keysThatSigned } from '../../engine/queries/signatures.ts';
import { readEntries } from './entries.ts';
import { earlierCheckpoints, type LogVerification, verdictOn } from './verdict.ts';
import { RecordChecker } from './verify-records.ts';

/** Checks the events against the tree, the tree against its checkpoints, and each job's record against its events. */
export function verifyStore(context: Context, tenant: string, since: string | undefined): Promise<LogVerification> {
  return verdictOn(async () => {
    const keys = await listPublicKeys(context);
    const given = earlierCheckpoints(since, keys);
    return context.store.snapshot(async (db) => {
      const last = await lastCheckpoint(context, db, tenant);
      const checker = new LogChecker(last ? [last, ...given] : given);
      const records = new RecordChecker(db, tenant, context.keyring, keys);
      for await (const entries of readEntries(db, tenant, (event) => records.see(event))) {
        for (const entry of entries) checker.add(entry);
        await records.compareSome();
      }
      await checkTiles(db, tenant);
      checker.end({ ...(await new TreeReader(db, tenant).head()), origin: originOf(context, tenant) });
      await records.compareRest();
      const { note } = await signCheckpoint(context, db, tenant);
      return { events: checker.events, expired: checker.expired, checkpoint: note };
    });
  });
}

/** Proofs are read from the upper levels, which the root alone does not vouch for. */
async function checkTiles(db: Db, tenant: string): Promise<void> {
  let expected: Buffer | undefined;
  for (let level = 0; expected?.length !== 0; level++) {
    const [found, roots]: [Buffer[], Buffer[]] = [[], []];
    for await (const hashes of hashesAt(db, tenant, level)) {
      if (expected) found.push(...hashes);
      if (hashes.length === TILE) roots.push(rootOf(hashes));
    }
    if (expected?.equals(Buffer.concat(found)) === false) throw new NotVerified('The Merkle tree was changed.');
    expected = Buffer.concat(roots);
  }
}

export async function listPublicKeys({ signers, store }: Context): Promise<KeyObject[]> {
  if (signers.isOwnEvidenceKey) return signers.publicKeys(() => true);
  const used = [...(await store.read(keysThatSigned)), ...(await store.read(listLogs)).map(({ keyId }) => keyId)];
  return signers.publicKeys((keyId) => used.includes(keyId));
}

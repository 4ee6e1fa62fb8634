import { LogChecker } from '../../evidence/log.ts';
import { rootOf } from '../../evidence/merkle.ts';
import { NotVerified } from '../../evidence/verifier.ts';
import { checkpointOf, lastCheckpoint, originOf } from '../../jobs/checkpoints.ts';
import type { Context } from '../../jobs/context.ts';
import { hashesAt, TILE, TreeReader } from '../../store/log.ts';
import type { Db } from '../../store/store.ts';
import { publicKeysOf } from '../keys.ts';
import { entriesOf } from './entries.ts';
import { earlierCheckpoints, type LogVerification, verdictOn } from './verdict.ts';
import { RecordChecker } from './verify-records.ts';

/** Checks the events against the tree, the tree against its checkpoints, and each job's record against its events. */
export function verifyStore(context: Context, tenant: string, since: string | undefined): Promise<LogVerification> {
  return verdictOn(async () => {
    const keys = await publicKeysOf(context);
    const given = earlierCheckpoints(since, keys);
    return context.store.snapshot(async (db) => {
      const last = await lastCheckpoint(context, db, tenant);
      const checker = new LogChecker(last ? [last, ...given] : given);
      const records = new RecordChecker(db, tenant, context.keyring, keys);
      for await (const entries of entriesOf(db, tenant, (event) => records.see(event))) {
        for (const entry of entries) checker.add(entry);
        await records.compareSome();
      }
      await checkTiles(db, tenant);
      checker.end({ ...(await new TreeReader(db, tenant).head()), origin: originOf(context, tenant) });
      await records.compareRest();
      const { note } = await checkpointOf(context, db, tenant);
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

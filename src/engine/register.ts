import type { Db } from '../adapters/database/store.ts';
import { UsageError } from '../core/errors.ts';
import { diskCeiling } from './admission.ts';
import type { Context } from './context.ts';
import { checkVault } from './vault-marker.ts';

type Setup = Record<string, string>;

/** Registers this process with the service, unless it would sign or store otherwise than those that are running. */
export async function registerWorker(context: Context, role: 'worker' | 'api'): Promise<void> {
  const { store, worker, settings, root } = context;
  const onDisk = role === 'worker' && settings.workerWorkspace === 'disk';
  if (onDisk && !settings.allowDiskWorkspace)
    throw new UsageError('workerWorkspace: allowDiskWorkspace forbids the disk. Change one of them.');
  if (onDisk) root.prepare();
  await checkVault(context);
  const ours = await describeSetup(context);
  worker.registration = { role, diskBudget: onDisk ? diskCeiling(context) : null, setup: JSON.stringify(ours) };

  await store.write(
    async (tx) => {
      await refuseMismatch(context, tx.db, () => ours);
      await worker.announce(tx);
    },
    { journal: 'never' },
  );
}

/** Refuses to wrap keys under a master key that the running processes do not have. */
export function checkMaster(context: Context): Promise<void> {
  return context.store.read((db) => refuseMismatch(context, db, (theirs) => ({ ...theirs, ...masterOf(context) })));
}

async function refuseMismatch({ worker }: Context, db: Db, oursBeside: (theirs: Setup) => Setup) {
  for (const { id, hostname, setup } of await worker.peers(db)) {
    if (setup === null) continue;
    const theirs: Setup = JSON.parse(setup);
    const ours = oursBeside(theirs);
    const differing = Object.keys({ ...theirs, ...ours }).find((name) => ours[name] !== theirs[name]);
    if (differing) {
      throw new UsageError(
        `This process differs from worker ${id} on ${hostname} in its ${differing}. Give all the same, or stop the others before you change it.`,
      );
    }
  }
}

/** Only its place: a file with another key opens nothing, and is refused sooner. */
const masterOf = ({ settings }: Context): Setup => ({
  'master key (masterKeyTransit)': settings.masterKeyTransit ?? 'file',
});

async function describeSetup(context: Context): Promise<Setup> {
  const { signers, vault } = context;
  const setup: Setup = {
    ...masterOf(context),
    'vault (s3Url or vaultFolder)': await vault.blobs.identify(),
    'evidence signer (evidenceKeyFile)': signers.isOwnEvidenceKey ? 'builtin' : signers.evidence.keyId,
    'default signer (signer)': signers.defaultName,
  };
  for (const name of signers.names.filter((name) => name !== 'builtin'))
    setup[`signer "${name}" (signers)`] = (await signers.named(name)).keyId;
  return setup;
}

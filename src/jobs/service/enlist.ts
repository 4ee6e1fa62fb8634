import { UsageError } from '../../lifecycle/errors.ts';
import { diskCeiling } from '../admission.ts';
import type { Context } from '../context.ts';

type Setup = Record<string, string>;

/** Registers this process with the service, unless it would sign or store otherwise than those that are running. */
export async function enlist(context: Context, role: 'worker' | 'api'): Promise<void> {
  const { store, worker, settings, root } = context;
  const onDisk = role === 'worker' && settings.workerWorkspace === 'disk';
  if (onDisk && !settings.allowDiskWorkspace)
    throw new UsageError('workerWorkspace: allowDiskWorkspace forbids the disk. Change one of them.');
  if (onDisk) root.prepare();
  const ours = await setupOf(context);
  worker.post = { role, diskBudget: onDisk ? diskCeiling(context) : null, setup: JSON.stringify(ours) };

  const objection = await store.write(async (tx) => {
    for (const { id, hostname, setup } of await worker.fellows(tx.db)) {
      const theirs: Setup = setup === null ? ours : JSON.parse(setup);
      const differing = Object.keys({ ...theirs, ...ours }).find((name) => ours[name] !== theirs[name]);
      if (differing) return `This process differs from worker ${id} on ${hostname} in its ${differing}.`;
    }
    await worker.announce(tx);
    return undefined;
  });
  if (objection) throw new UsageError(`${objection} Give all the same, or stop the others before you change it.`);
}

async function setupOf({ signers, vault }: Context): Promise<Setup> {
  const setup: Setup = {
    'vault (s3Url or vaultFolder)': await vault.blobs.check(),
    'evidence signer (evidenceKeyFile)': signers.isOwnEvidenceKey ? 'builtin' : signers.evidence.keyId,
    'default signer (signer)': signers.defaultName,
  };
  for (const name of signers.names.filter((name) => name !== 'builtin'))
    setup[`signer "${name}" (signers)`] = (await signers.named(name)).keyId;
  return setup;
}

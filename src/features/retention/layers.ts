import type { LayerRow } from '../../adapters/database/audit-schema.ts';
import { recordOperation } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import { select } from '../../adapters/database/statements.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { type Layer, type LayerInput, newLayer } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import { parseWith } from '../../core/json.ts';
import { CLASSES } from '../../core/model.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { checkWebhookUrl } from '../delivery/recipients.ts';
import { acknowledge } from './deletion.ts';
import { listLayers, owedCopies } from './queries.ts';

const newCipher = ({ keyring }: Context, tenant: string, name: string) =>
  keyring.cipherFor(`layer ${name} of ${tenant}`);

export function describeLayer(context: Context, { tenant, name, classes, url, addedAt }: LayerRow): Layer {
  return {
    name,
    classes: CLASSES.filter((held) => classes.includes(held)),
    url: url && newCipher(context, tenant, name).decrypt(url),
    addedAt: isoTime(addedAt),
  };
}

/** Registers an outside layer, or changes it. Every deletion that begins from now on waits for it. */
export async function addLayer(context: Context, caller: Caller, given: LayerInput): Promise<Layer> {
  const { tenant } = caller;
  const { name, url = null, ...wanted } = parseWith(newLayer, given, 'The layer');
  if (url) checkWebhookUrl(context.settings.webhooks, url);
  const classes = CLASSES.filter((held) => wanted.classes.includes(held)).join();
  return context.store.write(async (tx) => {
    const known = (await listLayers(tx.db, tenant)).find((layer) => layer.name === name);
    if (known?.classes === classes && describeLayer(context, known).url === url) return describeLayer(context, known);
    const author = authorOf(context, caller);
    const encrypted = url && newCipher(context, tenant, name).encrypt(url);
    const row = { ...scopeOf(tenant), name, classes, url: encrypted, addedAt: author.now, removedAt: null };
    await putRows(tx.db, 'layers', [row]);
    recordOperation(tx, tenant, { action: 'layer_added', subject: name }, author);
    return describeLayer(context, row);
  });
}

export async function removeLayer(context: Context, caller: Caller, name: string): Promise<void> {
  const { tenant } = caller;
  const refusal = await context.store.write(async (tx) => {
    const [known] = await select(tx.db, 'layers', { tenant, name });
    if (!known) return new Refusal('This tenant has no such layer.', 'not_found');
    if (await owedCopies(tx.db).select('id').where('tenant', '=', tenant).where('layer', '=', name).executeTakeFirst())
      return new Refusal(`The layer "${name}" still owes deletions. Acknowledge them first.`);
    if (known.removedAt !== null) return undefined;
    const author = authorOf(context, caller);
    await putRows(tx.db, 'layers', [{ ...known, url: null, removedAt: author.now }]);
    return recordOperation(tx, tenant, { action: 'layer_removed', subject: name }, author);
  });
  orThrow(refusal);
}

/** Takes the caller's word that an outside layer, or an export, no longer has a job's objects. Gives how many it owed. */
export async function acknowledgeFor(context: Context, caller: Caller, job: Job, layer: string): Promise<number> {
  const count = await context.store.write(async (tx) => {
    if (layer !== 'export' && !(await listLayers(tx.db, job.tenant)).some(({ name }) => name === layer))
      return new Refusal(
        'Only an outside layer, or "export", can be acknowledged, and none has that name.',
        'not_found',
      );
    const owed = await owedCopies(tx.db).selectAll().where('jobId', '=', job.id).where('layer', '=', layer).execute();
    for (const copy of owed) await acknowledge(tx, copy, authorOf(context, caller), { reasonCode: 'attested' });
    return owed.length;
  });
  return orThrow(count);
}

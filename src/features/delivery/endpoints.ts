import type { Db } from '../../adapters/database/store.ts';
import type { DeliveryEvent } from '../../core/model.ts';
import type { Context } from '../../engine/context.ts';
import { listEndpoints } from './queries.ts';

interface Target {
  id: string;
  url: string;
  secret: string;
  events: DeliveryEvent[];
  createdAt: number;
}

export const asWebhookSecret = (bytes: Buffer): string => `whsec_${bytes.toString('base64')}`;

export function listTargets(context: Context, tenant: string): Promise<Target[]> {
  return context.store.read((db) => targetsIn(db, context, tenant));
}

export async function targetsIn(db: Db, { keyring }: Context, tenant: string): Promise<Target[]> {
  return (await listEndpoints(db, tenant)).map(({ id, target, createdAt }) => ({
    id,
    createdAt,
    events: [],
    ...JSON.parse(keyring.cipherFor(id).decrypt(target)),
  }));
}

/** Signs what goes to a recipient's URL that is no registered endpoint. */
export const tenantSecret = ({ keyring }: Context, tenant: string): string =>
  asWebhookSecret(keyring.derived('webhooks', tenant));

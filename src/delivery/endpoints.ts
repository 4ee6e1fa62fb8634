import type { Context } from '../jobs/context.ts';
import { endpointsOf } from '../store/deliveries.ts';

export interface Target {
  id: string;
  url: string;
  secret: string;
  createdAt: number;
}

export const asWebhookSecret = (bytes: Buffer): string => `whsec_${bytes.toString('base64')}`;

export async function targetsOf({ store, keyring }: Context, tenant: string): Promise<Target[]> {
  const rows = await store.read((db) => endpointsOf(db, tenant));
  return rows.map(({ id, target, createdAt }) => ({
    id,
    createdAt,
    ...JSON.parse(keyring.lockerFor(id).unlock(target)),
  }));
}

/** Signs what goes to a recipient's URL that is no registered endpoint. */
export const tenantSecret = ({ keyring }: Context, tenant: string): string =>
  asWebhookSecret(keyring.derived('webhooks', tenant));

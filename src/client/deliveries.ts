import type * as api from '../core/api/resources.ts';
import { type CallOptions, type Connection, path } from './connection.ts';
import type { DeliveryFilter, DeliverySelection } from './types.ts';

export function deliveryCalls({ json, pages }: Connection) {
  const mending = (action: string) => (selection: DeliverySelection, options?: CallOptions) =>
    json<api.Mended>('POST', `deliveries/${action}`, {
      ...options,
      body: typeof selection === 'string' ? { ids: [selection] } : selection,
    });
  return {
    list: (filter?: DeliveryFilter, options?: CallOptions) =>
      pages<api.RecipientDelivery>('deliveries', 'deliveries', filter, options),
    /** `to` is a corrected address, for one delivery. */
    resend(selection: DeliverySelection, { to, ...options }: CallOptions & { to?: string | undefined } = {}) {
      if (typeof selection === 'string')
        return json<api.Mended>('POST', path`deliveries/${selection}/resend`, { ...options, body: { to } });
      return json<api.Mended>('POST', 'deliveries/resend', { ...options, body: { ...selection, to } });
    },
    remind: mending('remind'),
    dismiss: mending('dismiss'),
  };
}

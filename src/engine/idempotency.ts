import { scopeOf } from '../adapters/database/scope.ts';
import { insert, select } from '../adapters/database/statements.ts';
import type { Db, Transaction } from '../adapters/database/store.ts';
import { Refusal } from '../core/refusal.ts';
import type { Context } from './context.ts';

/** What an HTTP request says besides its body. */
export interface RequestOptions {
  /** Whether a job that was rejected without a signature gives up its key. */
  resubmit?: boolean | undefined;
  idempotencyKey?: string | undefined;
  ownUrl?: string | undefined;
}

/** One request's `Idempotency-Key`. Without one, it recalls and remembers nothing. */
export function requestKey({ keyring, clock }: Context, tenant: string, key: string | undefined, request: unknown) {
  const digest = key === undefined ? undefined : keyring.derived('request key', tenant, key).toString('hex');
  const requestDigest = digest && keyring.derived('request', JSON.stringify(request)).toString('hex');
  return {
    /** For the write that recalls and remembers it. */
    locks: digest ? [digest] : [],
    /** What the earlier request under this key made, or the refusal if that was another request. */
    async recall(db: Db): Promise<string | Refusal | undefined> {
      const earlier = digest && (await select(db, 'requestKeys', { digest }))[0];
      if (!earlier) return undefined;
      if (earlier.requestDigest === requestDigest) return earlier.resultId;
      return new Refusal(
        `This Idempotency-Key belongs to another request, which made ${earlier.resultId}. Use a new one.`,
        'invalid',
      );
    },
    async remember({ db }: Transaction, resultId: string): Promise<void> {
      if (!digest || !requestDigest) return;
      await insert(db, 'requestKeys', [
        { digest, ...scopeOf(tenant), requestDigest, resultId, createdAt: clock.now() },
      ]);
    },
  };
}

/** A transaction gives its refusal back, since throwing would undo the writes that share it. */
export function orThrow<T>(result: T | Refusal): T {
  if (result instanceof Refusal) throw result;
  return result;
}

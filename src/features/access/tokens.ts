import { hash } from 'node:crypto';
import { v7 as uuid } from 'uuid';
import { scopeOf } from '../../adapters/database/scope.ts';
import type { TokenRow } from '../../adapters/database/service-schema.ts';
import { select } from '../../adapters/database/statements.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { newToken } from '../../core/api/requests.ts';
import type { Token } from '../../core/api/resources.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { random } from '../../core/encryption.ts';
import { parseWith } from '../../core/json.ts';
import type { Role } from '../../core/model.ts';
import { Refusal } from '../../core/refusal.ts';
import { type Caller, localCaller, recordAs } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { expandId } from '../../engine/queries/jobs.ts';
import { listTokens, revokeToken } from './queries.ts';
import { actorOf, findPerson, isPerson, isSession } from './sessions.ts';

export interface Tokens {
  /** `token` is shown only this once. `expiresIn` is in seconds. */
  create(wanted: {
    role: Role;
    label?: string | undefined;
    expiresIn?: number | undefined;
  }): Promise<Token & { token: string }>;
  list(): Promise<Token[]>;
  /** Takes a token's id or the end of it, or the token itself. */
  revoke(id: string): Promise<Token>;
}

export interface Bearer extends Caller {
  id: string;
  role: Role;
}

export function tokenOperations(context: Context, caller = localCaller(context)): Tokens {
  const { store, keyring, clock } = context;
  const { tenant } = caller;
  const rows = () => store.read((db) => listTokens(db, tenant));
  const describe = (row: TokenRow): Token => ({
    id: row.id,
    tenant,
    role: row.role,
    label: row.label && keyring.cipherFor(row.id).decrypt(row.label),
    ...(isPerson(row) && { person: true }),
    createdAt: isoTime(row.createdAt),
    expiresAt: isoOrNull(row.expiresAt),
    revokedAt: isoOrNull(row.revokedAt),
  });
  return {
    async create(wanted) {
      const { role, label, expiresIn } = parseWith(newToken, wanted, 'The token');
      const [id, now, token] = [uuid(), clock.now(), `chy_${random(32).toString('base64url')}`];
      const times = {
        createdAt: now,
        expiresAt: expiresIn === undefined ? null : now + 1000 * expiresIn,
        revokedAt: null,
      };
      const row = {
        id,
        ...scopeOf(tenant),
        role,
        label: label ? keyring.cipherFor(id).encrypt(label) : null,
        hash: hash('sha256', token),
        ...times,
      };
      await store.write(async (tx) => {
        await putRows(tx.db, 'tokens', [row]);
        recordAs(context, tx, caller, { action: 'token_created', subject: id, reasonCode: `role:${role}` });
      });
      return { ...describe(row), token };
    },
    list: async () => (await rows()).map(describe),
    async revoke(given) {
      const id = await store.read((db) => expandId(db, 'tokens', tenant, given));
      const row = (await rows()).find((token) => token.id === id || token.hash === hash('sha256', given));
      if (!row) throw new Refusal('This tenant has no such token.', 'not_found');
      await store.write(async (tx) => {
        if (await revokeToken(tx, row.id, clock.now()))
          recordAs(context, tx, caller, { action: 'token_revoked', subject: row.id });
      });
      return describe({ ...row, revokedAt: row.revokedAt ?? clock.now() });
    },
  };
}

export const isLive = ({ revokedAt, expiresAt }: TokenRow, now: number): boolean =>
  revokedAt === null && (expiresAt === null || expiresAt > now);

/** Looks the token or session up each time, so that a revocation acts at once. */
export async function authenticate(context: Context, token: string): Promise<Bearer | undefined> {
  const { store, clock } = context;
  const [row] = isSession(token)
    ? await findPerson(context, token)
    : await store.read((db) => select(db, 'tokens', { hash: hash('sha256', token) }));
  if (!row || !isLive(row, clock.now())) return undefined;
  return { id: row.id, tenant: row.tenant, role: row.role, actor: actorOf(row) };
}

import { hash } from 'node:crypto';
import { v4 as uuid } from 'uuid';
import { scopeOf } from '../../adapters/database/scope.ts';
import type { TokenRow } from '../../adapters/database/service-schema.ts';
import { insert, select } from '../../adapters/database/statements.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { isoTime } from '../../core/clock.ts';
import { random } from '../../core/encryption.ts';
import type { Role } from '../../core/model.ts';
import { type Caller, recordAs } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { removeExpiredSessions, removeSessions } from './queries.ts';

// A person has a row among the tokens, so that a grant can name them and an admin can list and revoke them. Its `hash`
// is no SHA-256, so no secret opens it: only a session leads there. It expires with their latest session.

export const PERSON = 'person:';
const SESSION = 'chs_';

export const isPerson = (row: TokenRow): boolean => row.hash.startsWith(PERSON);
export const isSession = (token: string): boolean => token.startsWith(SESSION);
export const actorOf = (row: TokenRow): string => `${isPerson(row) ? PERSON : 'token:'}${row.id}`;

export interface Person {
  issuer: string;
  subject: string;
  name: string | undefined;
  tenant: string;
  role: Role;
}

/** The role replaces that of the person's other sessions. `lifetime` is in milliseconds. */
export async function startSession(context: Context, person: Person, lifetime: number) {
  const { store, keyring, clock } = context;
  const { issuer, subject, name, tenant, role } = person;
  const id = uuid({ random: keyring.derived('person', tenant, issuer, subject) });
  const [now, token] = [clock.now(), SESSION + random(32).toString('base64url')];
  await store.write(async (tx) => {
    const [known] = await select(tx.db, 'tokens', { id });
    const row = {
      id,
      ...scopeOf(tenant),
      role,
      label: name ? keyring.cipherFor(id).encrypt(name) : null,
      hash: PERSON + id,
      createdAt: known?.createdAt ?? now,
      expiresAt: now + lifetime,
      revokedAt: null,
    };
    // The sessions that a revocation ended must not come back with the person.
    if (known?.revokedAt) await removeSessions(tx.db, 'personId', id);
    await removeExpiredSessions(tx.db, now);
    await putRows(tx.db, 'tokens', [row]);
    await insert(tx.db, 'sessions', [{ hash: hash('sha256', token), personId: id, expiresAt: now + lifetime }]);
    recordAs(context, tx, { tenant, actor: actorOf(row) }, { action: 'signed_in', reasonCode: `role:${role}` });
  });
  return { token, expiresAt: isoTime(now + lifetime) };
}

/** Whose session this is, unless it has ended. */
export function findPerson({ store, clock }: Context, token: string): Promise<TokenRow[]> {
  return store.read(async (db) => {
    const [session] = await select(db, 'sessions', { hash: hash('sha256', token) });
    return session && session.expiresAt > clock.now() ? select(db, 'tokens', { id: session.personId }) : [];
  });
}

export function endSession(context: Context, caller: Caller, token: string): Promise<void> {
  return context.store.write(async (tx) => {
    const [session] = await select(tx.db, 'sessions', { hash: hash('sha256', token) });
    if (!session) return;
    await removeSessions(tx.db, 'hash', session.hash);
    const ends = (await select(tx.db, 'sessions', { personId: session.personId })).map(({ expiresAt }) => expiresAt);
    for (const person of await select(tx.db, 'tokens', { id: session.personId }))
      await putRows(tx.db, 'tokens', [{ ...person, expiresAt: Math.max(context.clock.now(), ...ends) }]);
    recordAs(context, tx, caller, { action: 'signed_out' });
  });
}

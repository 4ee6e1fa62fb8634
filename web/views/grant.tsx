import type { Grant, Token } from '../../src/core/api/resources.ts';
import { now } from '../clock.ts';
import { fullTime, shortId } from '../format.ts';
import { useLive } from '../live.ts';
import { Ask } from '../parts/ask.tsx';
import { LifetimeField, ReasonField } from '../parts/fields.tsx';
import { useSession } from '../session.ts';

const LIFETIMES = { 'An hour': 3600, 'A day': 86_400 };

const needsGrant = ({ role, revokedAt, expiresAt, person }: Token) =>
  (role === 'operator' || role === 'auditor') && (person || !(revokedAt || Date.parse(expiresAt ?? '') <= now()));

/** Lets an operator or an auditor read one job's PDFs for a time. */
export function NewGrant({ jobId }: { jobId: string }) {
  const { get, post } = useSession();
  const grants = useLive<{ grants: Grant[] }>(`jobs/${jobId}/grants`, 30).value?.grants ?? [];
  const tokens = useLive<{ tokens: Token[] }>('tokens', 60).value?.tokens ?? [];
  const nameOf = (tokenId: string) => tokens.find(({ id }) => id === tokenId)?.label ?? shortId(tokenId);
  async function listReaders(): Promise<Token[]> {
    const readers = (await get<{ tokens: Token[] }>('tokens', AbortSignal.timeout(10_000))).tokens.filter(needsGrant);
    if (readers.length === 0) throw new Error('There is no operator or auditor, and other roles need no grant.');
    return readers;
  }
  const grant = (values: Record<string, string>) =>
    post<Grant>(`jobs/${jobId}/grants`, { ...values, expiresIn: Number(values.expiresIn) });
  return (
    <>
      <Ask label="Grant access" title="Who may read its PDFs?" verb="Grant" prepare={listReaders} onYes={grant}>
        {(readers) => (
          <>
            <label>
              Reader
              <select name="tokenId">
                {readers.map(({ id, label, role }) => (
                  <option key={id} value={id}>
                    {label ?? shortId(id)} ({role})
                  </option>
                ))}
              </select>
            </label>
            <LifetimeField label="For" name="expiresIn" lifetimes={LIFETIMES} />
            <ReasonField />
          </>
        )}
      </Ask>
      <div role="status">
        {grants
          .filter(({ expiresAt }) => Date.parse(expiresAt) > now())
          .map(({ id, tokenId, expiresAt }) => (
            <small key={id}>
              Granted to <bdi>{nameOf(tokenId)}</bdi> until {fullTime(expiresAt)}.{' '}
            </small>
          ))}
      </div>
    </>
  );
}

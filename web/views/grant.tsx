import { useState } from 'preact/hooks';
import type { Grant, Token } from '../../src/core/api/resources.ts';
import { now } from '../clock.ts';
import { fullTime, shortId } from '../format.ts';
import { Ask } from '../parts/ask.tsx';
import { useSession } from '../session.ts';

const LIFETIMES = { 'An hour': 3600, 'A day': 86_400 };

const needsGrant = ({ role, revokedAt, expiresAt, person }: Token) =>
  (role === 'operator' || role === 'auditor') && (person || !(revokedAt || Date.parse(expiresAt ?? '') <= now()));

/** Lets an operator or an auditor read one job's PDFs for a time. */
export function NewGrant({ jobId }: { jobId: string }) {
  const { get, post } = useSession();
  const [made, setMade] = useState<Grant>();
  async function listReaders(): Promise<Token[]> {
    const readers = (await get<{ tokens: Token[] }>('tokens', AbortSignal.timeout(10_000))).tokens.filter(needsGrant);
    if (readers.length === 0) throw new Error('There is no operator or auditor, and other roles need no grant.');
    return readers;
  }
  const grant = (values: Record<string, string>) =>
    post<Grant>(`jobs/${jobId}/grants`, { ...values, expiresIn: Number(values.expiresIn) });
  return (
    <>
      <Ask
        label="Grant access"
        title="Who may read its PDFs?"
        verb="Grant"
        prepare={listReaders}
        onYes={grant}
        onDone={setMade}
      >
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
            <label>
              For
              <select name="expiresIn">
                {Object.entries(LIFETIMES).map(([name, seconds]) => (
                  <option key={name} value={seconds}>
                    {name}
                  </option>
                ))}
              </select>
            </label>
            <label>
              Reason
              <input name="reason" required pattern=".*\S.*" maxLength={1000} />
            </label>
          </>
        )}
      </Ask>
      <small role="status">{made && `Granted until ${fullTime(made.expiresAt)}.`}</small>
    </>
  );
}

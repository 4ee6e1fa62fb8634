import { useState } from 'preact/hooks';
import type { Token } from '../../../src/core/api/resources.ts';
import { shortId, words } from '../../format.ts';
import { useAction, useLive, useNow } from '../../live.ts';
import { Ask } from '../../parts/ask.tsx';
import { LifetimeField } from '../../parts/fields.tsx';
import { Card, Failure, Loaded } from '../../parts/layout.tsx';
import { Table } from '../../parts/table.tsx';
import { Badge, When } from '../../parts/values.tsx';
import { useSession } from '../../session.ts';
import { Secret } from './secret.tsx';

const ROLES: Token['role'][] = ['submitter', 'operator', 'auditor', 'admin', 'provider'];
const DAY = 86_400;
const LIFETIMES = { 'In 90 days': 90 * DAY, 'In a day': DAY, 'In 30 days': 30 * DAY, 'In a year': 365 * DAY, Never: 0 };

export function Tokens() {
  const live = useLive<{ tokens: Token[] }>('tokens', 10);
  const people = live.value?.tokens.filter(({ person }) => person) ?? [];
  return (
    <>
      <Card title="Tokens" note="For programs, and for people without a work account">
        <NewToken />
        <Loaded live={live}>{({ tokens }) => <Holders tokens={tokens.filter(({ person }) => !person)} />}</Loaded>
      </Card>
      {people.length > 0 && (
        <Card title="People" note="Their groups at the sign-in provider decide their roles">
          <Holders tokens={people} />
        </Card>
      )}
    </>
  );
}

function NewToken() {
  const { post } = useSession();
  const { run, isBusy, error } = useAction();
  const [made, setMade] = useState<string>();

  function make(event: Event) {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const { label, role, lifetime } = Object.fromEntries(new FormData(form));
    // Another token would take the place of one that has not been copied yet.
    if (isBusy || made) return;
    void run(async () => {
      const wanted = { role, label: String(label).trim() || undefined, expiresIn: Number(lifetime) || undefined };
      setMade((await post<{ token: string }>('tokens', wanted)).token);
      form.reset();
    });
  }
  return (
    <div class="adding">
      <form onSubmit={make}>
        <label class="wide">
          Label
          <input name="label" maxLength={200} autocomplete="off" />
        </label>
        <label>
          Role
          <select name="role">
            {ROLES.map((role) => (
              <option key={role} value={role}>
                {words(role)}
              </option>
            ))}
          </select>
        </label>
        <LifetimeField label="Expires" name="lifetime" lifetimes={LIFETIMES} />
        <button type="submit" class="primary" aria-busy={isBusy} disabled={made !== undefined}>
          Make a token
        </button>
      </form>
      <Failure>{error}</Failure>
      {made && <Secret label="The new token" value={made} onDone={() => setMade(undefined)} />}
    </div>
  );
}

/** The newest come first, and those that no longer work last. */
function Holders({ tokens }: { tokens: Token[] }) {
  const { id: own } = useSession();
  const now = useNow();
  const stateOf = ({ revokedAt, expiresAt }: Token) =>
    revokedAt ? 'revoked' : expiresAt && Date.parse(expiresAt) <= now ? 'expired' : 'active';
  const isOver = (token: Token) => Number(stateOf(token) !== 'active');
  if (tokens.length === 0) return null;
  return (
    <Table
      rows={tokens.toSorted((a, b) => isOver(a) - isOver(b) || b.createdAt.localeCompare(a.createdAt))}
      keyOf={({ id }) => id}
      columns={{
        Name: ({ id, label }) => (
          <>
            <bdi class="name">{label ?? 'Unnamed'}</bdi>
            <small>
              <code title={id}>{shortId(id)}</code>
              {id === own && ' · You'}
            </small>
          </>
        ),
        Role: ({ role }) => words(role),
        State: (token) => (
          <Badge
            state={token.person && isOver(token) ? 'signed out' : stateOf(token)}
            tone={isOver(token) ? 'quiet' : 'good'}
          />
        ),
        Since: ({ createdAt }) => <When time={createdAt} />,
        Expires: !tokens[0]?.person && (({ expiresAt }) => (expiresAt ? <When time={expiresAt} /> : 'Never')),
        Action: (token) => !isOver(token) && <Revoke token={token} />,
      }}
    />
  );
}

function Revoke({ token: { id, label, person } }: { token: Token }) {
  const { remove, id: own } = useSession();
  const [texts, outcome] = person
    ? [
        { label: 'End sessions', title: "End this person's sessions?", verb: 'End the sessions' },
        'will be signed out everywhere. To keep them out, take them out of their group at the provider.',
      ]
    : [
        { label: 'Revoke', title: 'Revoke this token?', verb: 'Revoke the token' },
        'will stop working at once. This is final.',
      ];
  return (
    <Ask isFinal {...texts} onYes={() => remove(`tokens/${id}`)}>
      {() => (
        <p>
          <bdi>{label ?? shortId(id)}</bdi> {outcome} {id === own && <strong>This signs you out.</strong>}
        </p>
      )}
    </Ask>
  );
}

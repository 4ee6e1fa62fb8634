import { useEffect, useState } from 'preact/hooks';
import { useAction } from '../live.ts';
import { Failure } from '../parts/layout.tsx';
import { goToProvider, hasProvider } from '../provider.ts';
import { messageOf } from '../session.ts';

const RETRY = 5000;

interface SignInProps {
  error: string | undefined;
  onError(error: string | undefined): void;
  onToken(token: string): Promise<void>;
}

export function SignIn({ error, onError, onToken }: SignInProps) {
  const [token, setToken] = useState('');
  const { run, isBusy } = useAction();
  const offer = useOffer();
  useEffect(() => {
    document.title = 'Sign in · Chancery';
  }, []);
  function submit(event: Event) {
    event.preventDefault();
    if (!isBusy) void run(() => onToken(token.trim()));
  }
  function leaveForProvider() {
    onError(undefined);
    void run(() => goToProvider().catch((failure) => onError(messageOf(failure))));
  }
  return (
    <main class="entrance">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" />
        <h1>Chancery</h1>
        <Failure>{error ?? offer.error}</Failure>
        {offer.oidc && (
          <button type="button" class="primary" aria-busy={isBusy} onClick={() => isBusy || leaveForProvider()}>
            Continue with your work account
          </button>
        )}
        <label>
          API token
          <input
            type="password"
            required
            autocomplete="off"
            placeholder="chy_…"
            value={token}
            onInput={(event) => {
              setToken(event.currentTarget.value);
              onError(undefined);
            }}
          />
        </label>
        <button type="submit" class={offer.oidc ? undefined : 'primary'} aria-busy={isBusy}>
          Sign in
        </button>
        {offer.oidc === false && (
          <small>
            To make a token, run <code>chancery tokens create --role admin</code>
          </small>
        )}
      </form>
    </main>
  );
}

/** Whether there is a provider. It asks until the service answers. */
function useOffer() {
  const [offer, setOffer] = useState<{ oidc?: boolean; error?: string }>({});
  useEffect(() => {
    if (offer.oidc !== undefined) return;
    const ask = () =>
      hasProvider().then(
        (oidc) => setOffer({ oidc }),
        (error) => setOffer({ error: messageOf(error) }),
      );
    const timer = setTimeout(ask, offer.error ? RETRY : 0);
    return () => clearTimeout(timer);
  }, [offer]);
  return offer;
}

/** Shown to someone who is signed in, until the service has said who they are. */
export function Waiting({ error, onSignOut }: { error: string | undefined; onSignOut(): void }) {
  return (
    <main class="entrance">
      <div class="card">
        <img src="icon.svg" alt="" />
        <h1>Chancery</h1>
        <Failure>{error}</Failure>
        <p role="status">{error ? 'This page keeps trying, and will go on by itself.' : 'Waiting for the service…'}</p>
        {error && (
          <button type="button" onClick={onSignOut}>
            Sign out
          </button>
        )}
      </div>
    </main>
  );
}

import { useEffect, useState } from 'preact/hooks';
import { ChanceryError } from '../src/client/connection.ts';
import { finishSignIn, isBackFromProvider } from './provider.ts';
import { isOutage, isPersonal, messageOf, NOT_A_TOKEN, openSession, type Session, SessionContext } from './session.ts';
import { Shell } from './shell.tsx';
import { SignIn, Waiting } from './views/sign-in.tsx';

/** The token is kept for this tab alone, and only until it closes. */
const STORED = 'chancery.token';
const RETRY_SECONDS = 2;
const SESSION_ENDED = 'Your session has ended. Sign in again.';
const STILL_OPEN = 'You are signed out here, but the service could not be told. Your session ends when it expires.';

export function App() {
  const [state, setState] = useState<{ session?: Session; error?: string | undefined; isWaiting?: boolean }>({
    isWaiting: isBackFromProvider() || sessionStorage.getItem(STORED) !== null,
  });
  // A late answer about an earlier token must not touch a later one.
  const isCurrent = (token: string) => sessionStorage.getItem(STORED) === token;

  function leave(error?: string) {
    sessionStorage.removeItem(STORED);
    setState({ error });
  }
  const open = (token: string) =>
    openSession(token, () => isCurrent(token) && leave(isPersonal(token) ? SESSION_ENDED : NOT_A_TOKEN));

  async function signIn(token: string) {
    try {
      const session = await open(token);
      sessionStorage.setItem(STORED, token);
      setState({ session });
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }
  /** An outage says nothing about the token, so it is kept and tried again. */
  async function resume(token: string) {
    if (!isCurrent(token)) return;
    try {
      const session = await open(token);
      if (isCurrent(token)) setState({ session });
    } catch (error) {
      if (!isCurrent(token)) return;
      if (!isOutage(error)) return leave(messageOf(error));
      setState({ isWaiting: true, error: messageOf(error) });
      const seconds = (error instanceof ChanceryError && error.retryAfter) || RETRY_SECONDS;
      setTimeout(() => resume(token), 1000 * seconds);
    }
  }
  async function arrive() {
    if (isBackFromProvider()) {
      try {
        sessionStorage.setItem(STORED, await finishSignIn());
      } catch (error) {
        // Anyone can link to this page with a false answer, and that must not sign a person out.
        if (sessionStorage.getItem(STORED) === null) return leave(messageOf(error));
      }
    }
    const token = sessionStorage.getItem(STORED);
    if (token !== null) await resume(token);
  }
  useEffect(() => void arrive(), []);

  function signOut() {
    const token = sessionStorage.getItem(STORED) ?? '';
    leave();
    if (!isPersonal(token)) return;
    const headers = { authorization: `Bearer ${token}` };
    // With `keepalive`, the request outlasts a tab that is closed at once.
    void fetch('v1/session', { method: 'DELETE', headers, keepalive: true })
      .then(({ ok, status }) => ok || status === 401)
      .catch(() => false)
      .then((hasEnded) => hasEnded || setState((now) => (now.session ? now : { error: STILL_OPEN })));
  }

  if (state.isWaiting) return <Waiting error={state.error} onSignOut={signOut} />;
  if (!state.session) return <SignIn error={state.error} onError={(error) => setState({ error })} onToken={signIn} />;
  return (
    <SessionContext.Provider value={state.session}>
      <Shell onSignOut={signOut} />
    </SessionContext.Provider>
  );
}

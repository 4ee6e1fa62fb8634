import { useEffect, useState } from 'preact/hooks';
import { messageOf, NOT_A_TOKEN, openSession, type Session, SessionContext } from './session.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './views/sign-in.tsx';

/** The token is kept for this tab alone, and only until it closes. */
const STORED = 'chancery.token';

export function App() {
  const [state, setState] = useState<{ session?: Session; error?: string | undefined; isResuming?: boolean }>({
    isResuming: sessionStorage.getItem(STORED) !== null,
  });

  function signOut(error?: string) {
    sessionStorage.removeItem(STORED);
    setState({ error });
  }
  async function signIn(token: string) {
    try {
      const session = await openSession(token, () => signOut(NOT_A_TOKEN));
      sessionStorage.setItem(STORED, token);
      setState({ session });
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }
  useEffect(() => {
    const token = sessionStorage.getItem(STORED);
    if (token !== null) void signIn(token);
  }, []);

  if (state.isResuming) return null;
  if (!state.session) return <SignIn error={state.error} onToken={signIn} />;
  return (
    <SessionContext.Provider value={state.session}>
      <Shell onSignOut={() => signOut()} />
    </SessionContext.Provider>
  );
}

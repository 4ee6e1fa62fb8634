import { useEffect, useState } from 'preact/hooks';
import { useAction } from '../live.ts';
import { Failure } from '../parts/layout.tsx';

export function SignIn({ error, onToken }: { error: string | undefined; onToken(token: string): Promise<void> }) {
  const [token, setToken] = useState('');
  const { run, isBusy } = useAction();
  useEffect(() => {
    document.title = 'Sign in · Chancery';
  }, []);
  function submit(event: Event) {
    event.preventDefault();
    void run(() => onToken(token.trim()));
  }
  return (
    <main class="entrance">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" />
        <h1>Chancery</h1>
        <label>
          API token
          <input
            type="password"
            required
            autocomplete="off"
            placeholder="chy_…"
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        <Failure>{error}</Failure>
        <button type="submit" class="primary" disabled={isBusy}>
          Sign in
        </button>
        <small>
          To make a token, run <code>chancery tokens create --role admin</code>
        </small>
      </form>
    </main>
  );
}

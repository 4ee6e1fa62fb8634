import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { ChanceryError } from '../src/client/connection.ts';
import { now } from './clock.ts';
import { messageOf, useSession } from './session.ts';

export interface Live<Value> {
  /** The last answer. It stays while later requests fail. */
  value?: Value | undefined;
  error?: string;
}

const changes = new EventTarget();

/** While a question is open, the rows that it is about must stay as they are. */
const isAsking = () => document.querySelector('dialog[open]') !== null;

/** Asks for `route` now, and again `seconds` after each answer, for as long as the page is in view. */
export function useLive<Value>(route: string, seconds = 3): Live<Value> {
  const session = useSession();
  const [state, setState] = useState<Live<Value> & { route?: string }>({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    const stopper = new AbortController();
    const { signal } = stopper;
    const again = () => document.hidden || isAsking() || setRound(round + 1);
    let timer: number | undefined;
    async function ask() {
      let pause = seconds;
      // Without a limit, a service that hangs would look as it last did.
      const patience = 1000 * (10 + 2 * seconds);
      try {
        const value = await session.get<Value>(route, AbortSignal.any([signal, AbortSignal.timeout(patience)]));
        if (!signal.aborted) setState((last) => (isAsking() && last.route === route ? last : { route, value }));
        changes.dispatchEvent(new Event('answer'));
      } catch (error) {
        if (signal.aborted) return;
        setState((last) => ({ route, value: last.route === route ? last.value : undefined, error: messageOf(error) }));
        if (error instanceof ChanceryError) pause = Math.max(pause, error.retryAfter ?? 0);
      }
      if (!signal.aborted) timer = window.setTimeout(again, 1000 * pause);
    }
    void ask();
    changes.addEventListener('change', again, { signal });
    for (const type of ['visibilitychange', 'close']) document.addEventListener(type, again, { signal, capture: true });
    return () => {
      stopper.abort();
      clearTimeout(timer);
    };
  }, [session, route, seconds, round]);

  return state.route === route ? state : {};
}

/**
 * Runs what a button does, and then brings all that is shown up to date. Its error goes when the user changes a field,
 * closes a dialog or tries something else, and a lack of an answer also goes when the service answers again.
 */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; error?: string; isUnanswered?: boolean }>({});
  useLayoutEffect(() => {
    if (!state.error) return;
    const stopper = new AbortController();
    const { signal } = stopper;
    const forget = () => setState((last) => (last === state ? {} : last));
    for (const type of ['input', 'close']) document.addEventListener(type, forget, { signal, capture: true });
    changes.addEventListener('action', forget, { signal });
    if (state.isUnanswered) changes.addEventListener('answer', forget, { signal });
    return () => stopper.abort();
  }, [state]);

  async function run(action: () => Promise<unknown>): Promise<void> {
    changes.dispatchEvent(new Event('action'));
    setState({ isBusy: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState({ error: messageOf(error), isUnanswered: error instanceof TypeError });
    }
    changes.dispatchEvent(new Event('change'));
  }
  return { ...state, run };
}

export type Action = ReturnType<typeof useAction>;

/** The service's time, anew each second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return now();
}

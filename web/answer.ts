import { useEffect, useState } from 'preact/hooks';
import type { Live } from './live.ts';
import { messageOf } from './session.ts';

/** Asks once for each change of `inputs`, and never gives the answer to an earlier question. */
export function useAnswer<Value>(ask: (signal: AbortSignal) => Promise<Value> | undefined, inputs: unknown[]) {
  const [state, setState] = useState<Live<Value> & { inputs?: unknown[] }>({});
  useEffect(() => {
    const stopper = new AbortController();
    const settle = (answer: Live<Value>) => stopper.signal.aborted || setState({ ...answer, inputs });
    ask(stopper.signal)?.then(
      (value) => settle({ value }),
      (error) => settle({ error: messageOf(error) }),
    );
    return () => stopper.abort();
  }, inputs);
  const answer: Live<Value> = state.inputs?.every((input, at) => input === inputs[at]) ? state : {};
  return answer;
}

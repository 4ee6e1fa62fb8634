import type { Clock } from './clock.ts';

export interface Loop {
  /** Runs the step now or, if it is running, once more when it ends. */
  wake(): void;
  /** Resolves once a running step has ended. */
  stop(): Promise<void>;
}

interface LoopOptions {
  onError?: (error: unknown) => void;
  /** Whether the process may exit between two steps. Default: true. */
  background?: boolean;
}

/** Runs `step` after `interval`, and again `interval` after each run ends. A failed run is left to the next. */
export function repeat(
  clock: Clock,
  interval: number | (() => number),
  step: () => Promise<unknown>,
  options: LoopOptions = {},
): Loop {
  const { onError, background = true } = options;
  let state: 'waiting' | 'running' | 'due' | 'stopped' = 'waiting';
  let running: Promise<void> | undefined;
  const schedule = () => clock.after(typeof interval === 'number' ? interval : interval(), run, { background });
  let cancel = schedule();

  function run(): void {
    if (state === 'stopped') return;
    state = 'running';
    running = (async () => step())().then(
      () => wait(state === 'due'),
      (error) => {
        onError?.(error);
        wait(false);
      },
    );
  }
  function wait(isDue: boolean): void {
    if (state === 'stopped') return;
    state = isDue ? 'due' : 'waiting';
    if (isDue) setImmediate(run);
    else cancel = schedule();
  }
  return {
    wake() {
      cancel();
      if (state === 'running') state = 'due';
      else if (state === 'waiting') wait(true);
    },
    async stop() {
      state = 'stopped';
      cancel();
      await running;
    },
  };
}

import type { Clock } from '../lifecycle/clock.ts';

/** Runs `duty` again `interval` after each run ends. A failed run is left to the next. Gives the function that stops it. */
export function repeat(clock: Clock, interval: number, duty: () => Promise<unknown>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let stopped = false;
  let cancel = schedule();

  function schedule(): () => void {
    return clock.after(interval, () => void run(), { background: true });
  }
  function run(): Promise<void> {
    running = duty()
      .catch(() => {})
      .then(() => {
        if (!stopped) cancel = schedule();
      });
    return running;
  }
  return async () => {
    stopped = true;
    cancel();
    await running;
  };
}

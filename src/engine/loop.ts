import type { Clock } from '../core/clock.ts';

/** Runs a step again and again: at once when woken, and otherwise after `interval`. */
export class Loop {
  readonly #ended: Promise<void>;
  #isStopped = false;
  #isDue = false;
  #wake = () => {};

  constructor(clock: Clock, interval: number, step: () => Promise<void>, onError: (error: unknown) => void) {
    const run = async () => {
      while (!this.#isStopped) {
        this.#isDue = false;
        await step().catch((error) => {
          this.#isDue = false;
          onError(error);
        });
        await new Promise<void>((resolve) => {
          const cancel = clock.after(interval, resolve);
          this.#wake = () => {
            cancel();
            setImmediate(resolve);
          };
          if (this.#isDue || this.#isStopped) this.#wake();
        });
        this.#wake = () => {};
      }
    };
    this.#ended = Promise.resolve().then(run);
  }

  wake(): void {
    this.#isDue = true;
    this.#wake();
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    this.#wake();
    return this.#ended;
  }
}

/** A budget that is handed out strictly in order of arrival, so that small requests cannot starve a large one. */
export class Semaphore {
  #free: number;
  /** The function that admits each waiter, and its weight. */
  readonly #line = new Map<() => void, number>();

  constructor(capacity: number) {
    this.#free = capacity;
  }

  /** Gives the function that returns the weight. */
  async acquire(weight: number, signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    if (this.#line.size === 0 && weight <= this.#free) this.#free -= weight;
    else await this.#wait(weight, signal);
    return () => {
      this.#free += weight;
      this.#admit();
    };
  }

  #wait(weight: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = () => {
        this.#line.delete(enter);
        reject(signal.reason);
        this.#admit();
      };
      const enter = () => {
        signal.removeEventListener('abort', leave);
        resolve();
      };
      signal.addEventListener('abort', leave, { once: true });
      this.#line.set(enter, weight);
    });
  }

  #admit(): void {
    for (const [enter, weight] of this.#line) {
      if (weight > this.#free) return;
      this.#free -= weight;
      this.#line.delete(enter);
      enter();
    }
  }
}

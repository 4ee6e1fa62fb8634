interface Waiter {
  weight: number;
  enter(): void;
}

/** A budget that is handed out strictly in order of arrival, so that small requests cannot starve a large one. */
export class Semaphore {
  #free: number;
  readonly #line = new Set<Waiter>();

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
        this.#line.delete(waiter);
        reject(signal.reason);
        this.#admit();
      };
      const waiter = {
        weight,
        enter() {
          signal.removeEventListener('abort', leave);
          resolve();
        },
      };
      signal.addEventListener('abort', leave, { once: true });
      this.#line.add(waiter);
    });
  }

  #admit(): void {
    for (const waiter of this.#line) {
      if (waiter.weight > this.#free) return;
      this.#free -= waiter.weight;
      this.#line.delete(waiter);
      waiter.enter();
    }
  }
}

import { vi } from 'vitest';

// Starting a PDF thread and loading its fonts costs more than most tests. So a pool that closes with no task running
// keeps its threads for the next one with the same options. A pool that closes at work ends them, as in the product.
vi.mock('../../src/adapters/threads/pool.ts', async (original) => {
  const real = await original();
  const MOST_IDLE = 3;
  const idle = [];

  class Pool {
    #options;
    #key;
    #pool;
    #running = 0;

    constructor({ threads, pdfTimeLimit, trust = [], fontFolders }) {
      this.#options = { threads, pdfTimeLimit, trust, fontFolders };
      this.#key = JSON.stringify(this.#options);
      this.timeLimit = pdfTimeLimit;
    }

    get hasBacklog() {
      return this.#pool?.hasBacklog ?? false;
    }

    run(...task) {
      if (!this.#pool) {
        const index = idle.findLastIndex(({ key }) => key === this.#key);
        this.#pool = index < 0 ? new real.Pool(this.#options) : idle.splice(index, 1)[0].pool;
      }
      this.#running++;
      return this.#pool.run(...task).finally(() => this.#running--);
    }

    async close() {
      if (this.#running > 0) return this.#pool.close();
      if (this.#pool) idle.push({ key: this.#key, pool: this.#pool });
      this.#pool = undefined;
      if (idle.length > MOST_IDLE) await idle.shift().pool.close();
    }
  }
  return { ...real, Pool };
});

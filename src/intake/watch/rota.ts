import { statSync } from 'node:fs';
import { orUndefined } from '../../core/errors.ts';

/**
 * Changes whenever a file does, even if its writer puts its mtime back. Empty if there is no such file. The device is
 * left out, since a network mount gets another each time that it is mounted.
 */
export function readStamp(path: string): string {
  const stats = orUndefined(() => statSync(path, { throwIfNoEntry: false }));
  return stats ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : '';
}

/** This process's time on a core so far, in milliseconds. */
export function cpuTime(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Of the time between two turns, how much one rota may compute, and how much it may wait for a network. */
const SHARES = { cpu: 0.003, waiting: 0.25 };
const AT_LEAST = 100;

/** Looks at a map's entries in turn, as many each time as costs next to nothing. A small map is covered every time. */
export class Rota<Value> {
  readonly #entries: Map<string, Value>;
  #place: Iterator<[string, Value]>;

  constructor(entries: Map<string, Value>) {
    this.#entries = entries;
    this.#place = entries.entries();
  }

  turn(interval: number, look: (path: string, value: Value) => void): void {
    const [cpu, time] = [cpuTime() + SHARES.cpu * interval, performance.now() + SHARES.waiting * interval];
    for (let count = 1; count <= this.#entries.size; count++) {
      let next = this.#place.next();
      if (next.done) {
        this.#place = this.#entries.entries();
        next = this.#place.next();
      }
      if (!next.done) look(...next.value);
      if (count % AT_LEAST === 0 && (cpuTime() > cpu || performance.now() > time)) return;
    }
  }
}

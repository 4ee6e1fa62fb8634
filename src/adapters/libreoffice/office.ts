import { withTimeout } from '../../core/abort.ts';
import { JobError } from '../../core/errors.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { WorkRoot } from '../workspace/root.ts';
import type { OfficeFonts } from './home.ts';
import type { Instance } from './instance.ts';
import { findPrograms } from './program.ts';

/** An idle LibreOffice is ended after this long, and a busy one after this many letters, which bounds what it leaks. */
const IDLE_TIME = 60_000;
const MOST_LETTERS = 1000;

/** Fonts that LibreOffice gets besides the machine's. Those with one `key` are the same. */
export interface ExtraFonts extends Omit<OfficeFonts, 'folders'> {
  key: string;
}

interface Warm {
  instance: Instance;
  fonts: string;
  letters: number;
  timer?: NodeJS.Timeout;
}

/** This process's LibreOffices, which start when they are needed and stay warm. The caller limits how many work at once. */
export class Office {
  readonly #settings: Settings;
  readonly #root: WorkRoot;
  readonly #idle = new Set<Warm>();
  readonly #busy = new Set<Warm>();
  readonly #stopping = new Set<Promise<void>>();
  #isClosed = false;

  constructor(settings: Settings, root: WorkRoot) {
    this.#settings = settings;
    this.#root = root;
  }

  /** If `work` is cut short or out of time, LibreOffice is dead before this settles. */
  async use<T>(
    fonts: ExtraFonts,
    signal: AbortSignal,
    work: (instance: Instance, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { Instance } = await import('./instance.ts');
    if (this.#isClosed) throw closed();
    const { pdfTimeLimit, libreOfficeProgram, fontFolders } = this.#settings;
    const found = this.#takeIdle(fonts.key);
    const warm = found ?? { instance: new Instance(this.#root.newScratch()), fonts: fonts.key, letters: 0 };
    this.#busy.add(warm);
    const reason = () =>
      new JobError(
        'timed_out',
        `LibreOffice took more than ${pdfTimeLimit / 1000} s. Shorten the letter, or raise pdfTimeLimit.`,
      );
    let isSound = false;
    try {
      return await withTimeout({ after: pdfTimeLimit, reason, signal }, async (limit) => {
        if (!found)
          await warm.instance.start(findPrograms(libreOfficeProgram), { ...fonts, folders: fontFolders }, limit);
        const result = await work(warm.instance, limit);
        isSound = true;
        return result;
      });
    } catch (error) {
      throw this.#isClosed ? closed() : error;
    } finally {
      this.#busy.delete(warm);
      if (isSound && !this.#isClosed && ++warm.letters < MOST_LETTERS) this.#rest(warm);
      else await this.#stop(warm);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const warm of [...this.#idle, ...this.#busy]) this.#stop(warm);
    await Promise.all(this.#stopping);
  }

  /** If none has these fonts, it makes room for one that does. */
  #takeIdle(fonts: string): Warm | undefined {
    for (const warm of this.#idle) if (!warm.instance.isUsable) this.#stop(warm);
    const found = [...this.#idle].findLast((warm) => warm.fonts === fonts);
    const [oldest] = this.#idle;
    if (found) {
      clearTimeout(found.timer);
      this.#idle.delete(found);
    } else if (oldest && this.#idle.size + this.#busy.size >= this.#settings.libreOfficeProcesses) this.#stop(oldest);
    return found;
  }

  #rest(warm: Warm): void {
    this.#idle.add(warm);
    warm.timer = setTimeout(() => this.#stop(warm), IDLE_TIME);
  }

  #stop(warm: Warm): Promise<void> {
    clearTimeout(warm.timer);
    this.#idle.delete(warm);
    const stopping = warm.instance.stop().finally(() => this.#stopping.delete(stopping));
    this.#stopping.add(stopping);
    return stopping;
  }
}

const closed = () => new JobError('interrupted', 'Chancery was closed while LibreOffice was at work. Run it again.');

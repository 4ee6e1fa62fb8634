import { say } from './terminal.ts';

interface Progress {
  start(total: number): void;
  tick(): void;
  /** Clears the bar so that something else can be written. The next tick draws it again. */
  hide(): void;
  notice(text: string): void;
}

/** A bar with the rate and the time left if standard error is a terminal, and otherwise nothing. */
export async function progress(noun: string): Promise<Progress> {
  if (!process.stderr.isTTY) return { start() {}, tick() {}, hide() {}, notice: say };
  const { SingleBar } = (await import('cli-progress')).default;
  const bar = new SingleBar({
    format: `{bar} {value}/{total}  {rate} ${noun}s/s  {left} left`,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    barsize: 30,
    clearOnComplete: true,
    gracefulExit: false,
  });
  let [total, done, started] = [0, 0, 0];

  function draw(): void {
    const rate = done / ((performance.now() - started) / 1000);
    const seconds = Math.ceil((total - done) / rate);
    const left = done === 0 ? '?' : seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
    const payload = { rate: done === 0 ? '?' : rate.toFixed(rate < 10 ? 1 : 0), left };
    if (bar.isActive) bar.update(done, payload);
    else bar.start(total, done, payload);
  }
  return {
    start(count) {
      [total, started] = [count, performance.now()];
      draw();
    },
    tick() {
      done++;
      draw();
    },
    hide: () => bar.stop(),
    notice(text) {
      bar.stop();
      say(text);
    },
  };
}

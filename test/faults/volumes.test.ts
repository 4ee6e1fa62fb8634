import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { servers } from '../support/backend.ts';
import { filesIn } from '../support/folders.ts';
import { volumeOn, withVolume } from '../support/volumes.ts';
import { check } from './checker.ts';
import { installation } from './puppeteer.ts';

const onlyOnce = (act) => {
  const acts = [act];
  return (...given) => acts.pop()?.(...given);
};

withVolume('a temporary volume that fills after admission costs one attempt, and the job waits for space', async () => {
  const { at, run, scene } = await installation('seal');
  const { wrapper, inside, fill, free, reveal } = await volumeOn(at, 'data/work');
  let whileFull;
  function notice(text) {
    if (!text.startsWith('Waiting for space')) return;
    whileFull = readdirSync(inside);
    free();
  }
  expect(await run({ wrapper, on: { password: onlyOnce(fill), notice } })).toMatchObject([{ state: 'delivered' }]);
  expect(whileFull).toEqual(['filler']);
  reveal();
  const { attempts } = await check(await scene({ states: { delivered: 1 } }));
  expect(attempts.sort((a, b) => a.number - b.number)).toMatchObject([
    { errorClass: 'unavailable' },
    { errorClass: null },
  ]);
});

// PostgreSQL has no file in the data directory.
for (const kind of servers ? [] : ['seal', 'packet']) {
  withVolume(
    `a ${kind} whose database volume fills before its commit is purged, and goes on once there is space`,
    async () => {
      const { at, run, scene } = await installation(kind);
      const { wrapper, inside, fill, free, reveal } = await volumeOn(at, 'data');
      let whileFull;
      const notice = onlyOnce((text) => {
        const folders = [`${inside}/work`, at('out'), at('evidence')];
        whileFull = { text, files: folders.flatMap(filesIn) };
        free();
      });
      // An attempt whose end could not be recorded is taken over when its lease runs out.
      expect(await run({ wrapper, lease: '1s', on: { sign: onlyOnce(fill), notice } })).toMatchObject([
        { state: 'delivered' },
      ]);
      expect(whileFull).toEqual({ text: expect.stringContaining('volume is full'), files: [] });
      reveal();
      await check(await scene({ states: { delivered: 1 } }));
    },
  );
}

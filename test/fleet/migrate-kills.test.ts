import { cpSync, existsSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { migrate, restore } from '../../src/index.ts';
import { killAtSteps, TIME_LIMIT } from '../faults/stepping.ts';
import { backedUp, expectWhole, packetIn, using } from '../features/backup/support.ts';
import { backEndOf } from '../support/backend.ts';
import { filesIn, scratch } from '../support/folders.ts';

const EMBEDDED = { databaseUrl: undefined, s3Url: undefined };

const move = (at) => migrate({ data: at('data'), to: backEndOf(at).databaseUrl, s3: backEndOf(at).s3Url });

test('a killed move is finished by the next, and its backups can still be restored', TIME_LIMIT, () =>
  killAtSteps(async () => {
    const at = Object.assign(scratch(), { settings: EMBEDDED });
    const scene = await backedUp(at);
    const { databaseUrl, s3Url } = backEndOf(at);
    async function check() {
      await move(at);
      await expect(using(at, async () => {})).rejects.toThrow('has moved');
      expect(filesIn(at('data', 'journal'))).toEqual([]);
      at.settings = {};
      await expectWhole(at, scene);

      const copy = scratch();
      cpSync(at('data', 'master.key'), copy('data', 'master.key'));
      const settings = { ...backEndOf(copy), s3Url };
      expect(await restore(at('backup'), { data: copy('data'), settings })).toMatchObject({
        signing: true,
        incomplete: [],
      });
      await using(
        copy,
        async ({ audit }) => expect(await audit.verify(scene)).toMatchObject({ verified: true }),
        settings,
      );
    }
    const env = { CHANCERY_DATABASE_URL: '', CHANCERY_S3_URL: '' };
    return { at, env, args: ['migrate', '--to', databaseUrl, '--s3', s3Url], check };
  }, [
    { step: /PUT/, nth: 6 },
    { step: /rm journal\/ID/, nth: 3 },
  ]),
);

test('after a move, this host still deletes the backups and the exports that it wrote before', async () => {
  const at = scratch();
  const { jobId } = await using(
    at,
    async (chancery) => {
      const [job] = await chancery.packet(packetIn(at, 'a'), { out: at('out') });
      await chancery.backups.create(at('backup'), { keep: '1s' });
      return job;
    },
    EMBEDDED,
  );
  await move(at);
  rmSync(at('data', 'vault'), { recursive: true });
  await using(at, async ({ retention }) => {
    await retention.erase(jobId);
    await expect.poll(() => retention.run().then(() => existsSync(at('backup'))), { timeout: 10_000 }).toBe(false);
    expect([filesIn(at('out')), (await retention.manifest(jobId)).classes.artifacts.state]).toEqual([[], 'deleted']);
  });
});

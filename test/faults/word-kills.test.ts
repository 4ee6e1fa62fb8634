import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { orUndefined } from '../../src/core/errors.ts';
import { servers } from '../support/backend.ts';
import { IS_FULL } from '../support/campaign.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { contextIn } from '../support/library.ts';
import { textIn } from '../support/packets.ts';
import { needing } from '../support/programs.ts';
import { docx, field, officesUnder, p } from '../support/word.ts';

const KILLS = IS_FULL ? 30 : 2;
const LETTERS_A_KILL = 6;

needing('soffice', 'pdftotext')(
  'a run of Word letters that is killed at random leaves nothing readable, and signs each key once',
  { timeout: 900_000 },
  async () => {
    const at = scratch();
    const work = at('data/work');
    at.write('temporary/.keep', '');
    const chancery = commandIn(at, {
      env: { CHANCERY_LIBRE_OFFICE_PROCESSES: IS_FULL ? '2' : '1', TMPDIR: at('temporary') },
    });
    at.write('offer.docx', await docx(p('Dear {name}')));
    if (servers) {
      await chancery('keys', 'export');
      expect(await chancery('backup', 'backup')).toMatchObject({ status: 0 });
    }
    const packets = [];
    const isUnderWay = () =>
      orUndefined(() => readdirSync(work, { recursive: true }).some((name) => name.endsWith('letter.docx')));

    for (let kill = 0; kill < KILLS; kill++) {
      for (let count = 0; count < LETTERS_A_KILL; count++) {
        const key = `k${packets.length}`;
        const packet = {
          schemaVersion: 1,
          key,
          documents: [{ id: 'offer', letter: 'offer.docx' }],
          fields: { name: `MARKER-${key}` },
        };
        packets.push(at.write(`${key}.json`, JSON.stringify(packet)));
      }
      const running = chancery('packet', ...packets);
      // One kill in three may find LibreOffice still starting.
      const isEarly = kill % 3 === 2;
      if (!isEarly)
        await expect.poll(() => isUnderWay() || running.child.exitCode !== null, { interval: 5 }).toBe(true);
      const delay = Math.round(Math.random() * (isEarly ? 3000 : 600));
      await sleep(delay);
      running.child.kill('SIGKILL');
      await running;
      await expect.poll(() => officesUnder(work), { message: `after ${delay} ms` }).toEqual([]);

      expect((await chancery('jobs', 'list')).status).toBe(0);
      expect(orUndefined(() => readdirSync(work)) ?? [], `after ${delay} ms`).toEqual([]);
      expect(filesHolding(at('data'), 'MARKER', Buffer.from('MARKER', 'utf16le'), '%PDF')).toEqual([]);
      expect(filesIn(at('temporary'))).toEqual(['.keep']);
    }

    const { status, stderr } = await chancery('packet', ...packets, '--out', 'out');
    expect(status, stderr).toBe(0);
    for (const key of packets.map((_, index) => `k${index}`))
      expect(textIn(at('out', key, 'packet.pdf'))).toBe(`Dear MARKER-${key}`);
    const { store } = await contextIn(at);
    const signatures = await store.read((db) => db.selectFrom('signatures').select('keyDigest').execute());
    expect(signatures).toHaveLength(packets.length);
    expect(new Set(signatures.map(({ keyDigest }) => keyDigest)).size).toBe(packets.length);
  },
);

/** A roster whose second pupil has no title, for a letter that was made for Word's mail merge. */
async function rosterIn(at) {
  at.write(
    'offer.docx',
    await docx(p('Dear ', field('MERGEFIELD Title \\f " "', '«»'), field('MERGEFIELD Last_Name', '«»'))),
  );
  at.write('roster.csv', 'ID,Title,last name\n1,Dr,MARKER-a\n2,,MARKER-b\n');
  at.write(
    'offer.json',
    JSON.stringify({ schemaVersion: 1, key: '{ID}', documents: [{ id: 'offer', letter: 'offer.docx' }] }),
  );
  return ['packet', 'offer.json', '--rows', 'roster.csv'];
}

needing('soffice', 'pdftotext')('the next command purges what a killed dry run left', async () => {
  const at = scratch();
  const work = at('data/work');
  const chancery = commandIn(at, { env: { CHANCERY_LIBRE_OFFICE_PROCESSES: '1' } });
  const dryRun = [...(await rosterIn(at)), '--dry-run', '--out', 'preview'];
  const running = chancery(...dryRun);
  await expect.poll(() => orUndefined(() => filesHolding(work, 'MARKER').length), { interval: 5 }).toBeGreaterThan(0);
  running.child.kill('SIGKILL');
  await running;
  await expect.poll(() => officesUnder(work)).toEqual([]);
  expect(readdirSync(work)).not.toEqual([]);

  const { status, stderr } = await chancery(...dryRun);
  expect(status, stderr).toBe(0);
  expect(readdirSync(work)).toEqual([]);
  const texts = filesIn(at('preview')).map((name) => textIn(at('preview', name)));
  expect(texts).toEqual([expect.stringContaining('Dear Dr MARKER-a'), expect.stringContaining('Dear MARKER-b')]);
});

test('without LibreOffice, a roster of Word letters accepts nothing', async () => {
  const at = scratch();
  const chancery = commandIn(at, { env: { CHANCERY_LIBRE_OFFICE_PROGRAM: at('absent') } });
  expect(await chancery(...(await rosterIn(at)))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('apt-get install'),
  });
  expect((await chancery('jobs', 'list', '--json')).lines).toEqual([]);
});

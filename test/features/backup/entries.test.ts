import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { queryIn } from '../../faults/scene.ts';
import { finished } from '../../http/fixtures.ts';
import { execute } from '../../support/backend.ts';
import { latch, openIn } from '../../support/library.ts';
import { mailServer } from '../../support/mail.ts';
import { pagesNamed } from '../../support/packets.ts';
import { form, serviceIn } from '../../support/service.ts';
import { email, setUp } from '../delivery/support.ts';
import { bareCopyOf, entriesIn, place } from './support.ts';

const TABLES =
  'jobs attempts signerCalls documentSignerCalls signatures objects outputs terms deliveries links copies holds';

test('ten times the parts and recipients write ten times the bytes, and a restore has every row as it was', async () => {
  const [at, post] = [place(), await mailServer()];
  const service = await serviceIn(at, { settings: { ...at.settings, smtp: post.smtp } });
  const [app, { backups, audit }] = [await service.as('admin'), await openIn(at, at.settings)];
  await backups.create(at('backup'));
  const size = () => entriesIn(at('journal')).reduce((sum, name) => sum + statSync(at('journal', name)).size, 0);
  async function bytesOf(work) {
    const before = size();
    const result = await work();
    await audit.checkpoint();
    return [size() - before, result];
  }
  function split(count) {
    const names = Array.from({ length: count }, (_, index) => `p-${index + 1}-of-${count}`);
    const recipients = names.map((name) => ({ channel: 'email', address: `${name}@home.example`, outputs: [name] }));
    const outputs = [{ name: 'p', split: 'all', every: 1 }];
    const packet = { schemaVersion: 1, key: count, documents: [{ id: 'all' }], outputs, recipients };
    return finished(app, form({ packet, all: pagesNamed('page', count) }));
  }
  const [[few, first], [many, job]] = [await bytesOf(() => split(4)), await bytesOf(() => split(40))];
  expect(many / few).toBeLessThan(10);
  const [download] = await bytesOf(() => app(`GET /v1/jobs/${job.id}/artifacts/${job.artifacts[0].name}`));
  expect(download).toBeLessThan(1000);

  await app(`POST /v1/jobs/${job.id}/holds`, { reason: 'An appeal' });
  await app(`POST /v1/jobs/${first.id}/erase`);
  await service.close();
  const copy = bareCopyOf(at);
  await copy.restore(at('backup'), at('journal'));
  const rowsIn = (home, table) =>
    queryIn(home)(`select * from "${table}"`)
      .map(({ leaseUntil: _, ...row }) => JSON.stringify(row))
      .sort();
  for (const table of TABLES.split(' ')) expect(rowsIn(copy, table), table).toEqual(rowsIn(at, table));
});

test('a message that waited at the backup, and was being sent when it was withdrawn, is restored as withdrawn', async () => {
  const [at, begun, answer] = [place(), latch(), latch()];
  const post = await mailServer({ onRecipient: () => Promise.resolve(begun.open()).then(() => answer) });
  const { api, send, until } = await setUp({ ...at.settings, smtp: post.smtp }, { at });
  const id = await send([email()]);
  await begun;
  execute(at, `update "deliveries" set "state" = 'pending'`);
  await (await openIn(at, at.settings)).backups.create(at('backup'));
  execute(at, `update "deliveries" set "state" = 'sending'`);
  const withdrawing = api(`POST /v1/jobs/${id}/withdraw`, { reason: 'A wrong fee' });
  await until(id, { state: 'rejected' });

  const copy = bareCopyOf(at);
  await copy.restore(at('backup'), at('journal'));
  expect(queryIn(copy)('select * from "deliveries"')).toMatchObject([{ withdrawnAt: expect.any(Number) }]);
  answer.open();
  await withdrawing;
});

import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { sha256 } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { statementOf } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { form } from '../support/service.ts';
import { unzipped } from '../support/unzip.ts';
import { started } from './fixtures.ts';

const PATHS = {
  'a/Zoë.pdf': 'a/Zoë',
  'A/zoë.PDF': 'A/zoë (2)',
  '../../up.pdf': 'up',
  '/nul.pdf': '_nul',
  'report.csv/what?.pdf': 'report.csv_/what_',
  [`${'é'.repeat(200)}.pdf`]: 'é'.repeat(110),
};

test("a batch's archive has each result and its evidence under a safe path, for those who may read it", async () => {
  const { app, as, at } = await started();
  const body = form({ batch: { embed: true }, password: 'secret' });
  for (const name of Object.keys(PATHS)) body.append('file', new Blob([contract(sha256(name))]), name);
  body.append('file', new Blob(['No PDF']), '=1+1.pdf');
  const { id } = (await app('POST /v1/batches', body)).body;
  await expect.poll(async () => (await app(`GET /v1/batches/${id}`)).body.open).toBe(0);
  const archiveFor = async (caller) => unzipped(at, (await caller(`GET /v1/batches/${id}/archive`)).bytes);

  const files = await archiveFor(app);
  const paths = Object.values(PATHS);
  expect(Object.keys(files).sort()).toEqual(
    [...paths.flatMap((path) => [`${path}.pdf`, `${path}.evidence.json`]), 'report.csv'].sort(),
  );
  for (const path of paths)
    expect(statementOf(JSON.parse(files[`${path}.evidence.json`])).subject[0].digest.sha256).toBe(
      sha256(files[`${path}.pdf`]),
    );
  const report = parse(files['report.csv'], { bom: true, columns: true }) as Record<string, string>[];
  expect(report[0]).toMatchObject({
    name: 'a/Zoë.pdf',
    state: 'delivered',
    members: 'a/Zoë.pdf | a/Zoë.evidence.json',
  });
  expect(report[6]).toMatchObject({ name: "'=1+1.pdf", state: 'rejected', errorClass: 'not_pdf', members: '' });

  const [auditor, admin] = [await as('auditor'), await as('admin')];
  const jobId = report[0].jobId;
  await admin(`POST /v1/jobs/${jobId}/grants`, { tokenId: auditor.id, reason: 'Audit', expiresIn: 60 });
  const granted = await archiveFor(auditor);
  expect(Object.keys(granted).filter((name) => name.endsWith('.pdf'))).toEqual(['a/Zoë.pdf']);
  expect(String(granted['report.csv'])).toContain('only by a grant');
  const { events } = (await app(`GET /v1/jobs/${jobId}/events`)).body;
  expect(events.filter(({ action }) => action === 'bundled')).toHaveLength(2);

  const { batches } = await openIn(at);
  expect(await batches.archive(id, at('all.zip'))).toEqual({ documents: 7, signed: 6, pdfs: 6 });
  expect(unzipped(at, readFileSync(at('all.zip')))).toEqual(files);

  const page = async (after) =>
    (await app(`GET /v1/batches/${id}/documents?order=failures&limit=2&after=${after}`)).body;
  expect(await page(0)).toMatchObject({ documents: [{ name: '=1+1.pdf' }, { name: 'a/Zoë.pdf' }], next: '2' });
  expect((await page(2)).documents[0].name).toBe('A/zoë.PDF');
});

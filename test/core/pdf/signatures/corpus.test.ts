import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { CORPUS, needingCorpus } from '../../../support/corpus.ts';
import { makePdf } from '../../../support/pdf.ts';
import { startPki } from '../../../support/pki.ts';
import { needing } from '../../../support/programs.ts';
import { signPdf } from '../../../support/sign.ts';
import { pdfsig } from '../../../support/verdicts.ts';
import { verify } from './support.ts';

const byField = (one, other) => one.field.localeCompare(other.field);

/** They must agree on what is intact, and on what covers the whole file. */
async function expectAgreement({ file, password, pdf }) {
  const theirs = (await pdfsig(pdf, { password })).map(({ field, intact, whole }) => ({ field, intact, whole }));
  const reports = verify(pdf, { passwords: [password] });
  const ours = reports
    .filter(({ format }) => format.endsWith('.detached'))
    .map(({ field, intact, coversWholeFile }) => ({ field, intact, whole: coversWholeFile }));
  expect(ours.sort(byField), file).toEqual(theirs.sort(byField));
  expect(
    reports.map(({ laterChanges }) => laterChanges),
    file,
  ).not.toContain('forbidden');
}

needing('openssl', 'pdfsig')('pdfsig agrees on a file that we signed twice', async () => {
  const pki = await startPki();
  const pdf = await signPdf(pki, await signPdf(pki, makePdf())).finally(pki.close);
  await expectAgreement({ file: 'ours', password: '', pdf });
});

needingCorpus('pdfsig')("pdfsig agrees on other producers' signed files", async () => {
  const signed = CORPUS.filter(({ kind }) => kind === 'plain' || kind === 'encrypted')
    .map(({ file, path, password }) => ({ file, password: password ?? '', pdf: readFileSync(path) }))
    .filter(({ pdf }) => pdf.includes('/ByteRange'));
  for (const entry of signed) await expectAgreement(entry);
});

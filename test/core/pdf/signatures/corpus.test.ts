import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { makePdf } from '../../../support/pdf.ts';
import { startPki } from '../../../support/pki.ts';
import { needing } from '../../../support/programs.ts';
import { signPdf } from '../../../support/sign.ts';
import { pdfsig } from '../../../support/verdicts.ts';
import { verify } from './support.ts';

const CORPUS = fileURLToPath(new URL('../../../../../shared/corpus/', import.meta.url));

function publicFiles() {
  if (!existsSync(CORPUS)) return [];
  return JSON.parse(readFileSync(`${CORPUS}manifest.json`, 'utf8'))
    .filter(({ kind }) => kind === 'plain' || kind === 'encrypted')
    .map(({ file, password }) => ({ file, password: password ?? '', pdf: readFileSync(CORPUS + file) }))
    .filter(({ pdf }) => pdf.includes('/ByteRange'));
}

async function ownFile() {
  const pki = await startPki();
  const pdf = await signPdf(pki, await signPdf(pki, makePdf())).finally(pki.close);
  return { file: 'ours', password: '', pdf };
}

const byField = (one, other) => one.field.localeCompare(other.field);

needing('openssl', 'pdfsig')('pdfsig agrees on what is intact, and on what covers the whole file', async () => {
  for (const { file, password, pdf } of [await ownFile(), ...publicFiles()]) {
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
});

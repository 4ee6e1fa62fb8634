import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { JobError } from '../../../../src/core/errors.ts';
import { CORPUS, needingCorpus } from '../../../support/corpus.ts';
import { sharedPki, signPdf } from '../../../support/sign.ts';
import { pdfsig, qpdfCheck } from '../../../support/verdicts.ts';

const started = sharedPki();

const intactIn = async (pdf) => (await pdfsig(pdf)).filter(({ intact }) => intact);

needingCorpus(
  'openssl',
  'pdfsig',
  'qpdf',
)("other producers' files are signed soundly, or refused with a reason", async () => {
  const pki = await started();
  const signer = pki.issue();
  const refused = {};
  for (const { file, path } of CORPUS.filter(({ cipher, kind }) => !cipher && kind !== 'encrypted')) {
    const pdf = readFileSync(path);
    const signed = await signPdf(pki, pdf, { signer }).catch((error) => error);
    if (signed instanceof Error) {
      expect.soft(signed, file).toBeInstanceOf(JobError);
      refused[file] = signed.message;
      continue;
    }
    const [earlier, intact, check] = await Promise.all([
      pdf.includes('/ByteRange') ? intactIn(pdf) : [],
      intactIn(signed),
      qpdfCheck(signed),
    ]);
    expect
      .soft(
        intact.map(({ whole }) => whole),
        file,
      )
      .toEqual([...earlier.map(() => false), true]);
    expect.soft(check, file).toMatchObject({ status: 0 });
  }
  // Whoever signs this one mends it first, as the test of embedded seals shows.
  const misdirected = { 'pdfjs-issue6069.pdf': expect.stringContaining('its cross-reference is wrong') };
  const frozen = { 'pyhanko-certified-with-indirect-refs-in-dir.pdf': expect.stringContaining('no changes allowed') };
  expect(refused).toEqual({ ...frozen, ...misdirected });
});

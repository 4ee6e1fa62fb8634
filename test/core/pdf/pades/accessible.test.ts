import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { signatureAppearance } from '../../../../src/core/pdf/brand/appearance.ts';
import { coverFor } from '../../../../src/core/pdf/brand/brand.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { load } from '../../../support/document.ts';
import { scratch } from '../../../support/folders.ts';
import { needing, QUICK_JAVA } from '../../../support/programs.ts';
import { sharedPki, signPdf } from '../../../support/sign.ts';
import { A4, branded, brandOf, FACTS } from '../brand/branded.ts';

const started = sharedPki();

async function accessiblePdf() {
  const design = { cover: { title: 'Terms' }, title: 'Terms', language: 'en-GB' };
  const cover = coverFor(await brandOf(design), FACTS, A4);
  return save(await branded(design, load(save(cover))));
}

needing('openssl', 'verapdf')('a PDF/UA document is still PDF/UA once signed', async () => {
  const [pki, pdf, typeface, at] = [await started(), await accessiblePdf(), await loadTypeface(), scratch()];
  const lines = ['Northfield School', 'Signed on 3 February 2031', 'Reason: enrolment'];
  const draw = (document, width, height) => signatureAppearance(document, typeface, { width, height, lines });
  const visible = { page: 0, box: [340, 60, 540, 120], draw };
  const files = {
    unsigned: pdf,
    invisible: await signPdf(pki, pdf),
    visible: await signPdf(pki, pdf, { visible, level: 'B-LTA' }),
    certified: await signPdf(pki, pdf, { certify: 1, level: 'B-LTA' }),
    twice: await signPdf(pki, await signPdf(pki, pdf, { visible })),
  };
  const paths = Object.entries(files).map(([name, bytes]) => at.write(`${name}.pdf`, bytes));
  const args = ['-f', 'ua1', '--format', 'text', '-v', ...paths];
  const { stdout } = spawnSync('verapdf', args, { env: QUICK_JAVA, encoding: 'utf8' });
  expect(stdout.trim().split('\n')).toEqual(paths.map((path) => expect.stringContaining(`PASS ${path}`)));
});

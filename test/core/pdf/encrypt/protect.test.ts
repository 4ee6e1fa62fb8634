import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { claimsOf } from '../../../../src/core/pdf/metadata/xmp.ts';
import { load } from '../../../support/document.ts';
import { makePdf, page, stream } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { protectedCopy, sharedPki, signPdf } from '../../../support/sign.ts';
import { qpdfCheck } from '../../../support/verdicts.ts';

const started = sharedPki();

needing('qpdf', 'pdftotext')('a protected file opens with its password, and with no other', async () => {
  const input = protectedCopy(makePdf({ layout: 'stream' }), 'pässword');
  expect(await qpdfCheck(input, 'pässword')).toMatchObject({ status: 0, stdout: expect.stringContaining('R = 6') });
  expect(String(execFileSync('pdftotext', ['-upw', 'pässword', '-', '-'], { input }))).toContain('MARKER-TEXT');
  for (const wrong of ['', 'password']) expect((await qpdfCheck(input, wrong)).stderr).toContain('invalid password');
});

test('strings and streams are hidden, and come back as they were', () => {
  const pdf = protectedCopy(makePdf(), 'secret');
  expect(pdf.toString('latin1')).not.toMatch(/MARKER|4d41524b4552/i);
  const document = load(pdf, ['secret']);
  expect(String(document.dict(document.trailer.get('Info')).get('Title'))).toBe('MARKER-TEXT');
});

test('the claim to be PDF/A is withdrawn, and the claim to be PDF/UA stays', () => {
  const xmp = `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description rdf:about="" xmlns:pdfaid="http://www.aiim.org/pdfa/ns/id/" pdfaid:part="2" pdfaid:conformance="B"
      xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/" pdfuaid:part="1"/></rdf:RDF></x:xmpmeta>`;
  const objects = { ...page(), 7: stream({ Type: '/Metadata', Subtype: '/XML' }, xmp) };
  objects[1].Metadata = '7 0 R';
  const claims = (document) => claimsOf(document.decoded(document.stream(document.catalog.get('Metadata'))));
  const { pdfa, pdfua } = claims(load(makePdf({ objects })));
  expect([pdfa, pdfua]).not.toContain(undefined);
  expect(claims(load(protectedCopy(makePdf({ objects }), 'secret'), ['secret']))).toEqual({ pdfua });
});

test('an empty password is refused', () => {
  expect(() => protectedCopy(makePdf(), '')).toThrow('is empty');
});

needing('openssl')('a signed file is refused', async () => {
  const signed = await signPdf(await started(), makePdf());
  expect(() => protectedCopy(signed, 'secret')).toThrow('would break that signature');
});

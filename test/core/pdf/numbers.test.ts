import { expect, test } from 'vitest';
import { makeSelfSigned } from '../../../src/adapters/signers/self-signed.ts';
import { pagesOf, viewOf } from '../../../src/core/pdf/document/pages.ts';
import { bufferSource } from '../../../src/core/pdf/file/source.ts';
import { prepareSignature } from '../../../src/core/pdf/pades/prepare.ts';
import { classOf, decrypt } from '../../support/decrypt.ts';
import { load } from '../../support/document.ts';
import { edited, makePdf, page } from '../../support/pdf.ts';
import { branded, pages } from './brand/branded.ts';

test.each([
  [{ MediaBox: [0, 0, '1e308', 200] }, [612, 792]],
  [{ MediaBox: [0, 0, '9'.repeat(300), 200] }, [612, 792]],
  [{ MediaBox: [0, 0, 300, '1e-320'] }, [612, 792]],
  [{ UserUnit: '1e308' }, [595, 842]],
  [{ UserUnit: '1e-320' }, [595, 842]],
])('a page with a measure that no reader could hold is branded at the default: %#', async (onPage, [width, height]) => {
  const document = pages({ onPage });
  expect(viewOf(document, pagesOf(document)[0])).toMatchObject({ width, height });
  await branded({ header: 'School', watermark: 'Copy' }, document);
  const stamps = document.decoded(document.stream(pagesOf(document)[0].dict.get('Contents').at(-1)));
  expect(String(stamps)).not.toMatch(/NaN|Infinity|\de[+-]/);
});

const signing = { chain: [makeSelfSigned('Test', new Date()).certificate], level: 'B-B', time: new Date() };
const updateOf = (pdf) => prepareSignature(bufferSource(pdf), signing).tail;

test('an object numbered so high that new ones could not be told apart is refused', () => {
  const numbered = (number) => makePdf({ objects: { ...page(), [number]: {} } });
  expect(decrypt(numbered(2 ** 31 - 1)).pages).toBe(1);
  expect(classOf(() => decrypt(numbered(2 ** 53 - 2)))).toBe('limit_exceeded');
});

test.each(['7.5', '2147483647', '9007199254740991', '1e308'])(
  'a /Size of %s does not number the objects of a signature',
  (size) => {
    const pdf = edited(makePdf(), '/Size 7', `/Size ${size}`);
    const { catalog } = load(Buffer.concat([pdf, updateOf(pdf)]));
    expect(catalog.get('AcroForm').number).toBeOneOf([7, 8, 9, 10]);
  },
);

test.each(['table', 'stream'])('a generation that a %s cannot hold is not written to it', (layout) => {
  const pdf = edited(makePdf({ layout }), '/Root 1 0 R', '/Root 1 100000 R');
  expect(classOf(() => updateOf(pdf))).toBe('malformed_pdf');
});

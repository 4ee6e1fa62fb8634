import { expect } from 'vitest';
import { signatureAppearance } from '../../../../src/core/pdf/brand/appearance.ts';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { dict } from '../../../../src/core/pdf/syntax/objects.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { needing } from '../../../support/programs.ts';
import { pageTexts, picture } from '../text/poppler.ts';
import { pages } from './branded.ts';

const typeface = await loadTypeface();
const lines = ['Ελένη Παπαδοπούλου, Registrar of Northfield Academy', 'Signed 2027-01-05', 'Enrolment'];

for (const [width, height] of [
  [220, 60],
  [80, 24],
  [60, 200],
]) {
  needing('pdftotext', 'pdftoppm')(`a signature’s lines all fit in a frame of ${width} × ${height}`, () => {
    const document = pages({ content: '1 0 0 1 100.5 100.5 cm /Signature Do' });
    const Signature = signatureAppearance(document, typeface, { width, height, lines });
    // Its own box would clip what does not fit.
    document.dict(Signature).set('BBox', [-100, -100, 500, 500]);
    pagesOf(document)[0].dict.set('Resources', dict({ XObject: dict({ Signature }) }));
    expect(pageTexts(document)[0].replaceAll(' ', '')).toBe(lines.join('').replaceAll(' ', ''));
    expect(picture(document).ink()).toEqual({ left: 100, top: 741 - height, right: 101 + width, bottom: 742 });
  });
}

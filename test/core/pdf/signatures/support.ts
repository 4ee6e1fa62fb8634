import { Stream } from '../../../../src/core/pdf/document/document.ts';
import { bufferSource } from '../../../../src/core/pdf/file/source.ts';
import { openRevision } from '../../../../src/core/pdf/pades/revision.ts';
import { writeUpdate } from '../../../../src/core/pdf/pades/update.ts';
import { verifySignatures } from '../../../../src/core/pdf/signatures/verify.ts';
import { page, stream, text } from '../../../support/pdf.ts';

export const inDays = (count) => new Date(Date.now() + count * 86_400_000);

export const verify = (pdf, { trust = [], passwords = [], now = new Date() } = {}) =>
  verifySignatures(bufferSource(pdf), { trust, passwords, now });

/** Object 7 is a text field, 8 an empty signature field, and 9 a link. The page draws object 99, which is missing. */
export function form() {
  const objects = page();
  const widget = { Type: '/Annot', Subtype: '/Widget', P: '3 0 R', F: 4 };
  objects[1].AcroForm = { Fields: ['7 0 R', '8 0 R'] };
  objects[3].Annots = ['7 0 R', '8 0 R', '9 0 R'];
  objects[3].Resources.XObject = { Later: '99 0 R' };
  return {
    ...objects,
    7: { ...widget, FT: '/Tx', T: text('amount'), V: text('10'), Rect: [10, 10, 90, 30], AP: { N: '10 0 R' } },
    8: { ...widget, FT: '/Sig', T: text('buyer'), Rect: [110, 10, 190, 30] },
    9: { Type: '/Annot', Subtype: '/Link', Rect: [10, 50, 90, 70], Dest: ['3 0 R', '/Fit'] },
    10: stream({ Subtype: '/Form', BBox: [0, 0, 80, 20] }, ''),
    100: text('unused'),
  };
}

/** Appends a revision. `change` is given the document, and `edit`, which gives the dictionary of an object to change. */
export function updated(pdf, change, password = undefined) {
  const revision = openRevision(bufferSource(pdf), password);
  const { document } = revision;
  const edit = (ref) => {
    const copy = new Map(document.dict(ref));
    document.set(ref, copy);
    return copy;
  };
  change({ document, edit });
  return Buffer.concat([pdf, writeUpdate(revision)]);
}

export const drawing = (content) => Stream.of(text(content));

/** Where the value of the file's last signature is, in hexadecimal and without its padding. */
export function valueSpan(pdf) {
  const [, start, end] = [...pdf.toString('latin1').matchAll(/\/ByteRange ?\[ ?0 (\d+) (\d+)/g)].at(-1).map(Number);
  const digits = pdf.toString('latin1', start + 1, end - 1).replace(/(00)+$/, '');
  return { start: start + 1, end: start + 1 + digits.length };
}

/** Promises no more than any source does: it gives only the bytes asked for, and spoils them at the next read. */
export function fleetingSource(pdf) {
  let last;
  return {
    size: pdf.length,
    read(offset, length) {
      last?.fill(0xff);
      last = Buffer.from(pdf.subarray(offset, offset + length));
      return last;
    },
  };
}

import { readFileSync } from 'node:fs';
import { inflateSync } from 'node:zlib';
import { Stream } from '../../src/core/pdf/document/document.ts';
import { Ref } from '../../src/core/pdf/syntax/objects.ts';
import { serialize } from '../../src/core/pdf/syntax/serialize.ts';
import { load } from '../support/document.ts';
import { makePdf, page, stream, text } from '../support/pdf.ts';
import { richPdf, uaPdf } from '../support/rich.ts';

/** A form, certified at B-LTA and then signed again. It is stored, since new keys would change what a seed gives. */
export const SIGNED = readFileSync(new URL('signed.pdf', import.meta.url));

/** A file's objects as `makePdf` takes them. Streams are inflated, so that a mutation reaches what they say. */
function objectsOf(bytes) {
  const document = load(bytes);
  function convert(value) {
    if (value instanceof Stream) {
      const { Filter, ...entries } = convert(value.dict);
      return stream(entries, Filter ? inflateSync(value.data()) : value.data());
    }
    if (value instanceof Map) return Object.fromEntries([...value].map(([key, entry]) => [key, convert(entry)]));
    if (Array.isArray(value)) return value.map(convert);
    return Buffer.isBuffer(value) || typeof value === 'number' ? value : serialize(value);
  }
  const numbers = Array.from({ length: document.size }, (_, number) => new Ref(number));
  return Object.fromEntries(
    numbers.flatMap((ref) => (document.get(ref) ? [[ref.number, convert(document.get(ref))]] : [])),
  );
}

function form() {
  const objects = page();
  const look = stream(
    { Subtype: '/Form', BBox: [0, 0, 20, 20], Matrix: [0, 1, -1, 0, 0, 0] },
    '/Tx BMC 0 0 9 9 re f EMC',
  );
  const widget = (name, FT, more) => ({
    ...{ Type: '/Annot', Subtype: '/Widget', F: 4, P: '3 0 R', Rect: [20, 20, 220, 60], T: text(name), FT },
    ...{ MK: { R: 90, BG: [1], BC: [0, 0, 1] }, BS: { W: 1, S: '/D', D: [3] }, ...more },
  });
  const Opt = [[text('a'), text('Apple')], text('b')];
  const fields = [
    widget('name', '/Tx', { Q: 1, DA: text('/Helv 0 Tf 1 0 0 rg'), AP: { N: '7 0 R' } }),
    widget('notes', '/Tx', { Ff: 2 ** 12, V: '8 0 R' }),
    widget('code', '/Tx', { Ff: 2 ** 24, MaxLen: 6, V: text('12') }),
    widget('agree', '/Btn', { AS: '/Off', AP: { N: { Yes: '7 0 R', Off: '7 0 R' } } }),
    widget('fruit', '/Ch', { Ff: 2 ** 17, Opt }),
    widget('list', '/Ch', { Opt, V: [text('b')], I: [1], TI: 0 }),
    widget('witness', '/Sig', { Lock: { Action: '/All' } }),
  ];
  const Fields = fields.map((_, index) => `${10 + index} 0 R`);
  const DR = { Font: { Helv: '5 0 R' } };
  objects[1].AcroForm = { Fields, DR, DA: text('/Helv 10 Tf 0 g'), NeedAppearances: true, XFA: [text('a'), '8 0 R'] };
  Object.assign(objects[3], { Annots: Fields, Rotate: 90, CropBox: [5, 5, 290, 190], UserUnit: 2 });
  return {
    ...objects,
    7: look,
    8: stream({}, 'Some words'),
    ...Object.fromEntries(fields.map((at, n) => [10 + n, at])),
  };
}

/** Content under each filter that the reader undoes, and an inline image. */
function filtered() {
  const objects = page();
  const DecodeParms = { Predictor: 2, Columns: 5, Colors: 1, BitsPerComponent: 8, EarlyChange: 1 };
  Object.assign(objects, {
    7: stream({ Filter: ['/ASCIIHexDecode', '/RunLengthDecode'] }, '0171 20 fe20 0051 80>'),
    8: stream({ Filter: '/ASCII85Decode' }, '87cURDZ~>'),
    9: stream({ Filter: '/LZWDecode', DecodeParms }, Buffer.from('800b6050220c0c8501', 'hex')),
    10: stream({}, 'q BI /W 2 /H 1 /BPC 8 /CS /G ID ab\nEI Q /Span <</Alt (a)>> BDC [(b) 2 <41>] TJ EMC'),
  });
  objects[3].Contents = [4, 7, 8, 9, 10].map((number) => `${number} 0 R`);
  return objects;
}

/** The objects of each document that is mutated, and values for its fields. */
export const SPECIMENS = {
  plain: { objects: page() },
  filtered: { objects: filtered() },
  form: {
    objects: form(),
    fields: { name: 'Zoë', notes: 'Two\nlines', code: '123', agree: true, fruit: 'a', list: 'b' },
  },
  rich: { objects: objectsOf(richPdf({ pages: 2 })), fields: { 'student.name1': 'Zoë' } },
  tagged: { objects: objectsOf(await uaPdf()), fields: { name1: 'Zoë' } },
  signed: { objects: objectsOf(SIGNED), fields: { amount: '20' } },
};

/** What a mutant is merged with. Its names clash with theirs. */
export const PARTNERS = [richPdf({ name: 'B', pages: 1 }), makePdf({ objects: form() })];

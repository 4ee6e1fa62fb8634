import { readFileSync } from 'node:fs';
import { filesIn, scratch } from './folders.ts';
import { openIn } from './library.ts';
import { statementOf, textIn } from './packets.ts';
import { makePdf, stream, text } from './pdf.ts';

// Forms of our own making, on pages of 300 × 400 points, and packets of them.

export const font = (name) => ({ Type: '/Font', Subtype: '/Type1', BaseFont: `/${name}` });
export const FONTS = { Font: { Helv: font('Helvetica'), ZaDb: font('ZapfDingbats') } };
export const unicode = (value) => Buffer.from(`\ufeff${value}`, 'utf16le').swap16();
export const script = (source) => ({ S: '/JavaScript', JS: unicode(source) });

/** The rectangle of a page's row, counted from the top. */
export const row = (index) => [40, 340 - 30 * index, 240, 360 - 30 * index];

export const drawing = (content, entries = {}) => ({
  N: stream({ Subtype: '/Form', BBox: [0, 0, 200, 20], Resources: FONTS, ...entries }, content),
});
export const showing = (shown, face = 'Helv') => drawing(`/Tx BMC BT /${face} 12 Tf 2 6 Td (${shown}) Tj ET EMC`);

/** A text field. With a `value` it has an appearance that shows it, unless `AP` says otherwise. */
export function field(name, { value = undefined, calculate = undefined, format = undefined, ...entries } = {}) {
  const AA = { ...(calculate && { C: script(calculate) }), ...(format && { F: script(format) }) };
  return {
    Subtype: '/Widget',
    FT: '/Tx',
    T: unicode(name),
    ...(value !== undefined && { V: unicode(value), AP: showing(value) }),
    ...((calculate || format) && { AA }),
    ...entries,
  };
}

/** Each of `pages` lists its fields and other annotations, which stand in rows unless they have a `Rect`. */
export function formPdf(pages, { flagged = false, acroForm = {}, catalog = {}, onPage = {} } = {}) {
  const objects = { 6: {} };
  let last = 100;
  /** Streams become objects of their own, and nulls are left out. */
  function hoisted(value) {
    if (Array.isArray(value)) return value.map(hoisted);
    if (value === null || typeof value !== 'object' || Buffer.isBuffer(value)) return value;
    if (value.stream) return add({ ...value, dict: hoisted(value.dict) });
    const entries = Object.entries(value).filter(([, entry]) => entry !== null);
    return Object.fromEntries(entries.map(([key, entry]) => [key, hoisted(entry)]));
  }
  function add(object) {
    objects[++last] = object;
    return `${last} 0 R`;
  }
  const [Fields, CO] = [[], []];
  const Kids = pages.map((annotations, index) => {
    const P = `${10 + index} 0 R`;
    const Annots = annotations.map((annotation, at) => {
      const ref = add(hoisted({ Type: '/Annot', F: 4, P, Rect: row(at), ...annotation }));
      if (annotation.FT) Fields.push(ref);
      if (annotation.AA?.C) CO.push(ref);
      return ref;
    });
    const page = { Type: '/Page', Parent: '2 0 R', MediaBox: [0, 0, 300, 400], Resources: FONTS, Annots };
    objects[10 + index] = hoisted({ ...page, Contents: stream({}, '40 375 200 4 re f'), ...onPage });
    return P;
  });
  const form = { Fields, DA: text('/Helv 12 Tf 0 g'), DR: FONTS, NeedAppearances: flagged || null, ...acroForm };
  const AcroForm = Fields.length > 0 ? { CO: CO.length > 0 ? CO : null, ...form } : null;
  objects[1] = hoisted({ Type: '/Catalog', Pages: '2 0 R', AcroForm, ...catalog });
  objects[2] = { Type: '/Pages', Kids, Count: Kids.length };
  return makePdf({ objects });
}

export const PLAIN_TEMPLATE = { name: 'plain', version: 1, owner: 'Registry', reviewBy: '2999-01-01' };

/** Gives `make(pdfs, changes)`, which makes a packet of documents with the ids a, b, c. `template` is a design. */
export async function packetMaker(settings = {}) {
  const at = scratch();
  const chancery = await openIn(at, settings);
  let count = 0;
  async function make(pdfs, { template = undefined, ...changes } = {}) {
    const key = `packet-${++count}`;
    const documents = [pdfs]
      .flat()
      .map((pdf, index) => ({ id: 'abc'[index], file: at.write(`${key}-${index}.pdf`, pdf) }));
    if (template) await chancery.templates.add({ ...PLAIN_TEMPLATE, name: key, ...template });
    const packet = { schemaVersion: 1, key, documents, ...(template && { template: key }), ...changes };
    const [result] = await chancery.packet(packet, { out: at(key) });
    const files = filesIn(at(key)).map((name) => at(key, name));
    return {
      ...result,
      files,
      pdfs: files.map((file) => readFileSync(file)),
      text: () => files.map((file) => textIn(file, '-layout')).join(' | '),
      predicate: async () => statementOf(await chancery.jobs.evidence(result.jobId)).predicate,
    };
  }
  /** Seals one PDF. */
  async function seal(pdf, options = {}) {
    const name = `seal-${++count}`;
    const file = at.write(`${name}.pdf`, pdf);
    const [result] = await chancery.seal({ file, id: name }, { out: at(name), ...options });
    const predicate = async () => statementOf(await chancery.jobs.evidence(result.jobId)).predicate;
    return { ...result, predicate, pdfs: filesIn(at(name)).map((made) => readFileSync(at(name, made))) };
  }
  return Object.assign(make, { at, chancery, seal });
}

/** One output for each page of the document a. */
export const SPLIT = { outputs: [{ name: 'part', split: 'a', every: 1 }] };

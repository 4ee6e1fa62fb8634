import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { writeZip } from '../dist/core/zip.js';
import { CHANCERY, here, measure, printRow, summary } from './measure.js';

/** One `soffice` takes no more than about 250 files. */
const MOST = 200;
const OOXML = 'http://schemas.openxmlformats.org';
const SENTENCE = 'The term starts in September, and the office will gladly answer any question before then. ';
const FEES = [
  { item: 'Tuition', amount: '900.50' },
  { item: 'Meals', amount: '120.00' },
];

const paragraph = (text) => `<w:p><w:r><w:t xml:space="preserve">${text}</w:t></w:r></w:p>`;
const row = (cells) => `<w:tr>${cells.map((text) => `<w:tc>${paragraph(text)}</w:tc>`).join('')}</w:tr>`;

/** A letter of two pages. */
function letter(name, rows) {
  const grid = '<w:tblGrid><w:gridCol w:w="4000"/><w:gridCol w:w="2000"/></w:tblGrid>';
  const body = `${paragraph(`Dear ${name},`)}<w:tbl>${grid}${rows.map(row).join('')}</w:tbl>${paragraph(SENTENCE.repeat(5)).repeat(12)}`;
  return writeZip([
    [
      '[Content_Types].xml',
      `<Types xmlns="${OOXML}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>`,
    ],
    [
      '_rels/.rels',
      `<Relationships xmlns="${OOXML}/package/2006/relationships"><Relationship Id="main" Type="${OOXML}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>`,
    ],
    [
      'word/document.xml',
      `<w:document xmlns:w="${OOXML}/wordprocessingml/2006/main"><w:body>${body}</w:body></w:document>`,
    ],
  ]);
}

/** Filling, rendering and signing, against one LibreOffice that only converts letters which are filled already. */
export async function word({ documents, rounds }) {
  const count = Math.min(documents, MOST);
  const folder = here('.data/word');
  const [data, out] = [`${folder}/data`, `${folder}/out`];
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/offer.docx`, await letter('{name}', [['{#fees}{item}', '{amount}{/fees}']]));
  const names = Array.from({ length: count }, (_, index) => `pupil-${index}`);
  for (const name of names) {
    const packet = { schemaVersion: 1, key: name, documents: [{ id: 'offer', letter: 'offer.docx' }] };
    writeFileSync(`${folder}/${name}.json`, JSON.stringify({ ...packet, fields: { name, fees: FEES } }));
    writeFileSync(`${folder}/${name}.docx`, await letter(name, FEES.map(Object.values)));
  }
  const files = (ending) => names.map((name) => `${folder}/${name}.${ending}`);

  function ours(processes) {
    rmSync(data, { recursive: true, force: true });
    const env = { CHANCERY_LIBRE_OFFICE_PROCESSES: String(processes) };
    return measure([...CHANCERY, 'packet', ...files('json'), '--data', data], { env });
  }
  function alone() {
    rmSync(out, { recursive: true, force: true });
    const profile = `-env:UserInstallation=${pathToFileURL(`${folder}/profile`)}`;
    const filter = 'pdf:writer_pdf_Export:{"UseTaggedPDF":{"type":"boolean","value":"true"}}';
    const run = measure(['soffice', profile, '--headless', '--convert-to', filter, '--outdir', out, ...files('docx')]);
    if (readdirSync(out).length !== count) throw new Error('LibreOffice did not convert every letter.');
    return run;
  }

  console.log(`\n${count} Word letters of two pages. Chancery's memory leaves out its LibreOffices.`);
  const runs = Array.from({ length: rounds }, () => [ours(1), ours(2), alone()]);
  for (const [index, name] of ['chancery, one LibreOffice', 'chancery, two', 'LibreOffice alone, unsigned'].entries()) {
    const result = summary(runs.map((round) => round[index]));
    printRow(name, result, `${(count / result.seconds).toFixed(1)} letters/s`);
  }
}

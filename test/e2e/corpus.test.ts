import { readFileSync } from 'node:fs';
import { inflateSync } from 'node:zlib';
import { expect } from 'vitest';
import { commandIn } from '../support/command.ts';
import { CORPUS, needingCorpus } from '../support/corpus.ts';
import { scratch, sha256 } from '../support/folders.ts';
import { objectGraph, qpdf } from '../support/graph.ts';

const streamsOf = (graph) => graph.filter((object) => object?.data);
const decoded = ({ dict, data }) =>
  dict.filters.length > 0 ? inflateSync(Buffer.from(data, 'base64')) : Buffer.from(data, 'base64');

/** Where qpdf is no oracle, what the result must hold instead. */
const QPDF_IS_WRONG = {
  'pyhanko-embedded-encrypted-nocf.pdf'(ours, theirs) {
    const isAttachment = (object) => object?.dict?.['/Type'] === '/EmbeddedFile';
    expect(decoded(ours.find(isAttachment)).toString('latin1')).toMatch(/^%PDF-.*%%EOF\s*$/s);
    expect(ours.filter((object) => !isAttachment(object))).toEqual(theirs.filter((object) => !isAttachment(object)));
  },
  'pdfjs-issue15893_reduced.pdf'(ours) {
    expect(
      streamsOf(ours)
        .map((stream) => decoded(stream).toString())
        .join(),
    ).toMatch(/BT.*Tj/s);
  },
};

async function sealCorpus(at, ...flags) {
  const rows = CORPUS.map(({ path, password }) => `"${path}","${password ?? ''}"\n`);
  at.write('list.csv', `file,password\n${rows.join('')}`);
  const { lines } = await commandIn(at)(
    'seal',
    'list.csv',
    '--out',
    'out',
    '--evidence',
    'evidence',
    '--json',
    ...flags,
  );
  return CORPUS.map((entry) => ({
    ...entry,
    out: at('out', entry.file),
    result: lines.find(({ file }) => file === entry.path),
  }));
}

needingCorpus('qpdf')('every public file gives the object graph that qpdf reads from the original', async () => {
  const at = scratch();
  for (const { file, path, out, kind, password, pages, result } of await sealCorpus(at)) {
    if (kind === 'unsupported') {
      expect.soft(result, file).toMatchObject({ state: 'rejected', errorClass: 'unsupported_encryption' });
      continue;
    }
    expect.soft(result, file).toMatchObject({ state: 'delivered', errorClass: null });
    if (result.errorClass) continue;
    expect.soft(sha256(readFileSync(out)), file).toBe(result.resultSha256);
    const { payload } = JSON.parse(readFileSync(out.replace('/out/', '/evidence/').replace(/pdf$/, 'evidence.json')));
    expect.soft(JSON.parse(atob(payload)).predicate.inputs[0].pages, file).toBe(pages);
    if (kind === 'plain') {
      expect.soft(result.resultSha256, file).toBe(result.inputSha256);
      continue;
    }
    expect
      .soft(qpdf('--check', out), file)
      .toMatchObject({ status: 0, stdout: expect.stringContaining('not encrypted') });
    const compare = QPDF_IS_WRONG[file] ?? ((ours, theirs) => expect.soft(ours, file).toEqual(theirs));
    compare(objectGraph(out), objectGraph(path, password));
  }
});

needingCorpus('qpdf')('the qpdf decryptor gives the same pages, or says that it is unfit', async () => {
  const at = scratch();
  const encrypted = (await sealCorpus(at, '--decryptor', 'qpdf')).filter(({ kind }) => kind === 'encrypted');
  const refused = encrypted.filter(({ result }) => result.errorClass);
  const unfit = [...Object.keys(QPDF_IS_WRONG), 'pdfjs-encrypted-attachment.pdf'];
  expect(refused.map(({ file }) => file).sort()).toEqual(unfit.sort());
  for (const { result } of refused) expect(result.reason).toContain('--decryptor builtin');
  for (const { file, path, out, password } of encrypted.filter((entry) => !refused.includes(entry))) {
    // qpdf leaves metadata uncompressed.
    const data = (graph) =>
      streamsOf(graph)
        .filter(({ dict }) => dict['/Type'] !== '/Metadata')
        .map((stream) => stream.data)
        .sort();
    expect.soft(data(objectGraph(out)), file).toEqual(data(objectGraph(path, password)));
  }
});

import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { lossesOf } from '../../../../src/core/pdf/compose/losses.ts';
import { CORPUS, needingCorpus } from '../../../support/corpus.ts';
import { load } from '../../../support/document.ts';
import { needing } from '../../../support/programs.ts';
import { richPdf } from '../../../support/rich.ts';
import { fieldsIn, inspect, merged, outlineIn, part, pictures } from './inspect.ts';

function countsOf(pdf) {
  const { json, get, list, tree, catalog, elements } = pdf;
  const parents = tree(get(catalog, 'StructTreeRoot', 'ParentTree'));
  return {
    pages: pdf.pages.length,
    annotations: pdf.annotations.length,
    widgets: fieldsIn(pdf).length,
    fieldNames: new Set(fieldsIn(pdf).map(([name]) => name)).size,
    outlineItems: outlineIn(json.outlines).length,
    destinations: pdf.named.size,
    labels: json.pages.filter(({ label }) => label).length,
    attachments: Object.keys(json.attachments).length,
    layers: list(get(catalog, 'OCProperties', 'OCGs')).length,
    tags: elements.length,
    altTexts: elements.filter((tag) => get(tag, 'Alt')).length,
    taggedPages: pdf.pages.filter((page) => parents.has(get(page, 'StructParents'))).length,
  };
}

const targetsOf = ({ links, targetOf, json }) => [
  links.map(targetOf),
  outlineIn(json.outlines).map(({ object }) => targetOf(object)),
];

function expectMergeAndSplit(bytes, tags) {
  const losses = [tags.includes('xfa-dynamic') && 'xfa', tags.includes('signed') && 'signature'];
  expect(lossesOf(load(bytes))).toEqual(losses.filter(Boolean));

  const [before, after] = [inspect(bytes), inspect(merged(bytes, bytes))];
  const count = before.pages.length;
  const doubled = Object.entries(countsOf(before)).map(([feature, number]) => [feature, 2 * number]);
  const expected = Object.fromEntries(doubled);
  // Documents in PDF 2.0's namespace are put under one more.
  if (before.get(before.elements[0], 'NS')) expected.tags++;
  expect(countsOf(after)).toEqual(expected);
  expect(targetsOf(after)).toEqual(
    targetsOf(before).map((own) => [...own, ...own.map((page) => page && page + count)]),
  );
  expect(after.check()).toBe(0);

  const last = inspect(part(bytes, count - 1));
  const picture = (pdf, page) => pictures(pdf.file, '-f', String(page));
  expect(last.check()).toBe(0);
  expect([picture(last, 1), picture(after, 2 * count)]).toEqual(Array(2).fill(picture(before, count)));
}

const BEHAVIOUR = 'merges with itself keeping its features, and its last page splits off';

needing('qpdf', 'pdftoppm')(`a file of ours ${BEHAVIOUR}`, () => expectMergeAndSplit(richPdf(), []));

const plain = CORPUS.filter(({ kind }) => kind === 'plain');
for (const { file, path, tags } of plain.length > 0 ? plain : [{ file: "another producer's file" }]) {
  needingCorpus('qpdf', 'pdftoppm')(`${file} ${BEHAVIOUR}`, () => expectMergeAndSplit(readFileSync(path), tags));
}

import { expect, test } from 'vitest';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { load } from '../../../support/document.ts';
import { stream, text } from '../../../support/pdf.ts';
import { richPdf } from '../../../support/rich.ts';
import { merged, part } from './inspect.ts';

const DEPTH = 15_000;
const chain = (add, last, link) => Array.from({ length: DEPTH }).reduce((next) => add(link(next)), last);
const loop = ({ add, at }, key, entries = {}) => {
  const ref = add(entries);
  at(ref)[key] = [ref, ref];
  return ref;
};

const SURVIVED = {
  'an outline that loops': ({ at, pages: [{ item }] }) => Object.assign(at(item), { Next: item, First: item }),
  'tags that hold their ancestors': ({ at, whole, root, pages }) => (at(pages[0].figure).K = [1, whole, root]),
  'roles that stand for each other': ({ at, root }) => (at(root).RoleMap = { Para: '/Other', Other: '/Para' }),
  'fields that are their own ancestors': ({ at, student, pages }) => {
    at(student).Parent = pages[0].field;
    at(student).Kids.push(student);
  },
  'trees that hold themselves': (pdf) => {
    pdf.catalog.Names.Dests = loop(pdf, 'Kids');
    pdf.catalog.PageLabels = loop(pdf, 'Kids');
    pdf.at(pdf.root).ParentTree = loop(pdf, 'Kids');
  },
  'an action that follows itself': (pdf) => (pdf.at(pdf.pages[0].link).A = loop(pdf, 'Next', { S: '/Named' })),
  'a layer order that holds itself': ({ add, at, catalog }) => {
    const order = add([]);
    at(order).push(order, order);
    catalog.OCProperties.D.Order = order;
  },
  'a form that draws itself': ({ at, resources }) => (at(at(resources).XObject.Form1).data = text('/Form1 Do')),
  'very deep tags': ({ add, at, whole, pages }) =>
    (at(whole).K = chain(add, pages[0].figure, (K) => ({ S: '/Div', K }))),
  'a very deep outline': ({ add, at, outlines, pages: [{ item, page }] }) =>
    (at(outlines).First = chain(add, item, (First) => ({ First, Dest: [page, '/Fit'] }))),
  'very deep forms': ({ add, at, resources }) => {
    const { XObject } = at(resources);
    XObject.Form1 = chain(add, XObject.Form1, (X) =>
      stream({ Subtype: '/Form', Resources: { XObject: { X } } }, '/X Do'),
    );
  },
  'entries of the wrong type': ({ catalog }) => {
    for (const key of Object.keys(catalog)) if (key !== 'Pages' && key !== 'Type') catalog[key] = [7, text('x'), {}];
  },
};

test.for(Object.keys(SURVIVED))('a document with %s merges and splits', (name) => {
  const bytes = richPdf({ pages: 2, edit: SURVIVED[name] });
  expect(pagesOf(load(merged(bytes, bytes)))).toHaveLength(4);
  expect(pagesOf(load(part(bytes, 0)))).toHaveLength(1);
});

test('a page tree that loops is refused', () => {
  const bytes = richPdf({ edit: ({ at, tree }) => at(tree).Kids.push(tree) });
  expect(() => merged(bytes)).toThrow('its page tree has a loop');
  expect(() => part(bytes, 0)).toThrow('its page tree has a loop');
});

import type { PdfReader } from '../../file/reader.ts';
import { catalogOf } from '../../file/structure.ts';
import { asDict, asList, type Dict, type PdfValue, Ref } from '../../syntax/objects.ts';
import { serialize } from '../../syntax/serialize.ts';
import type { Change } from '../report.ts';
import { type Comparison, forbidden, objectAt } from './comparison.ts';

/** Comments (ISO 32000-2 §12.5.6.2). Links, media and redactions change what the page is or does. */
const COMMENTS = new Set<PdfValue>(
  'Text FreeText Line Square Circle Polygon PolyLine Highlight Underline Squiggly StrikeOut Caret Stamp Ink Popup FileAttachment'.split(
    ' ',
  ),
);

/** The object numbers of form fields and their widgets, which are compared with the form. */
interface Widgets {
  before: ReadonlySet<number>;
  after: ReadonlySet<number>;
}

/** The leaves of the page tree, by object number. */
export function pagesIn(reader: PdfReader): Map<number, Dict> {
  const pages = new Map<number, Dict>();
  const seen = new Set<number>();
  const pending = [catalogOf(reader).get('Pages')];
  for (const ref of pending) {
    if (!(ref instanceof Ref) || seen.has(ref.number)) continue;
    seen.add(ref.number);
    const node = asDict(reader.resolve(ref));
    if (node && !node.has('Kids')) pages.set(ref.number, node);
    for (const kid of asList(reader.resolve(node?.get('Kids')))) pending.push(kid);
  }
  return pages;
}

export function annotationsOn({ resolve }: PdfReader, page: Dict | undefined): PdfValue[] {
  return asList(resolve(page?.get('Annots')));
}

export function* pageChanges(comparison: Comparison, pages: Map<number, Dict>, widgets: Widgets): Generator<Change> {
  for (const [number, old] of pages) {
    const current = asDict(comparison.after.object(number)?.value);
    if (comparison.differences(old, current, ['Annots', 'Tabs']).length > 0) throw forbidden('a page was changed');
    const [before, after] = [listed(comparison.before, old), listed(comparison.after, current)];
    for (const identity of new Set([...before.keys(), ...after.keys()])) {
      const [was, is] = [before.get(identity), after.get(identity)];
      if (!isWithForm(identity, was, is, widgets)) yield* annotationChange(comparison, was, is);
    }
    const keptOrder = (one: typeof before, other: typeof after) =>
      [...one.keys()].filter((key) => other.has(key)).join();
    if (keptOrder(before, after) !== keptOrder(after, before)) yield 'annotations';
  }
}

/** A widget that stays on its page, or one of a new field. */
function isWithForm(identity: number | string, was: Dict | undefined, is: Dict | undefined, widgets: Widgets): boolean {
  if (typeof identity !== 'number' || !is || !widgets.after.has(identity)) return false;
  return widgets.before.has(identity) === (was !== undefined);
}

function* annotationChange(comparison: Comparison, was: Dict | undefined, is: Dict | undefined): Generator<Change> {
  if (was && is && comparison.differences(was, is).length === 0) return;
  const isComment = (reader: PdfReader, annotation: Dict | undefined) =>
    !annotation ||
    (COMMENTS.has(reader.resolve(annotation.get('Subtype'))) && !annotation.has('A') && !annotation.has('AA'));
  if (!isComment(comparison.before, was) || !isComment(comparison.after, is)) {
    throw forbidden('an annotation that is not a comment was added, changed or removed');
  }
  yield 'annotations';
}

/** A page's annotations by object number or, where they are written inline, by their text. */
function listed(reader: PdfReader, page: Dict | undefined): Map<number | string, Dict> {
  const annotations = new Map<number | string, Dict>();
  for (const entry of annotationsOn(reader, page)) {
    const annotation = asDict(entry instanceof Ref ? reader.resolve(objectAt(reader, entry)?.value) : entry);
    if (annotation) annotations.set(entry instanceof Ref ? entry.number : serialize(entry), annotation);
  }
  return annotations;
}

import { setPages } from '../../document/pages.ts';
import { formOf } from '../../forms/fields.ts';
import { borderOf } from '../../forms/frame.ts';
import type { Dict } from '../../syntax/objects.ts';
import { textString } from '../../syntax/text.ts';
import { appearancesOf, setUnlessEmpty } from '../graph.ts';
import { noteOmissions } from '../losses.ts';
import type { Excerpt } from './excerpt.ts';
import type { Links } from './links.ts';

const PAGE = `MediaBox CropBox BleedBox TrimBox ArtBox BoxColorInfo Rotate UserUnit Contents Group Dur Trans Tabs VP
  StructParents OutputIntents AF`.split(/\s+/);

/** These are made anew, or say nothing that the page does not. */
const REMADE = 'Type Parent Resources Annots AA Thumb LastModified Metadata ID PZ TemplateInstantiated'.split(' ');

/** ISO 32000-2 §12.5, without actions and the entries of a field. */
const ANNOTATION = `Type Subtype Rect Contents NM M F AP AS Border BS BE C IC CA ca BM Lang OC StructParent AF
  T Popup RC CreationDate IRT Subj RT IT Open Name State StateModel DA Q DS CL RD LE L LL LLE LLO Cap CP CO Measure
  Vertices Path QuadPoints InkList Sy FS Sound Movie H MK FixedPrint RO OverlayText Repeat
  3DD 3DV 3DA 3DI 3DB RichMediaContent RichMediaSettings`.split(/\s+/);

export function copyPages(excerpt: Excerpt, links: Links): void {
  const pages = excerpt.pages.map(({ dict }) => ({ source: dict, ...excerpt.keep(dict) }));
  const annotated = pages.map((page) => ({ ...page, annotations: annotationsOf(excerpt, page.source, links) }));
  // All that is drawn is surveyed before any of it is copied, since a copy takes the resources known by then.
  for (const { source, annotations } of annotated) survey(excerpt, source, annotations);
  for (const { source, ref, entries, annotations } of annotated) {
    setUnlessEmpty(
      entries,
      'Annots',
      annotations.map((annotation) => excerpt.keep(annotation).ref),
    );
    for (const annotation of annotations) excerpt.keep(annotation).entries.set('P', ref);
    noteOmissions(excerpt.from, source, (key) => PAGE.includes(key) || REMADE.includes(key), excerpt.lose);
    excerpt.copyEntries(source, PAGE, entries).set('Resources', excerpt.copy(excerpt.usage.resourcesOf(source)));
  }
  for (const annotation of new Set(annotated.flatMap(({ annotations }) => annotations))) {
    const { entries } = excerpt.keep(annotation);
    excerpt.copyEntries(annotation, ANNOTATION, entries);
    // Its own description may quote the page that it led to.
    if (isDead(excerpt, annotation, links)) entries.set('Contents', textString('Link to another part')).delete('NM');
    if (entries.get('Subtype') === 'Popup') setUnlessEmpty(entries, 'Parent', excerpt.find(annotation.get('Parent')));
  }
  setPages(
    excerpt.to,
    pages.map(({ ref, entries }) => ({ ref, dict: entries })),
  );
}

function isDead({ from }: Excerpt, annotation: Dict, links: Links): boolean {
  return from.resolve(annotation.get('Subtype')) === 'Link' && links.leadsAway(annotation);
}

/** A link to a page that is gone would do nothing. It stays only if it states a look, which is part of the page's. */
function annotationsOf(excerpt: Excerpt, page: Dict, links: Links): Dict[] {
  const { from, kept, lose } = excerpt;
  const hasBorder = (link: Dict) => (link.has('Border') || link.has('BS')) && borderOf(from, link).width > 0;
  return from.dicts(page.get('Annots')).filter((entries) => {
    if (!entries.has('Rect') || kept.has(entries)) return false;
    if (!isDead(excerpt, entries, links)) return true;
    lose('navigation');
    return hasBorder(entries) || entries.has('AP');
  });
}

function survey({ from, usage }: Excerpt, page: Dict, annotations: Dict[]): void {
  usage.addPage(page);
  const form = formOf(from);
  const appearances = annotations.flatMap((annotation) => {
    const icons = ['I', 'RI', 'IX'].map((key) => from.dict(annotation.get('MK'))?.get(key));
    return [
      ...appearancesOf(from, annotation),
      ...[...icons, annotation.get('RO')].flatMap((icon) => from.stream(icon) ?? []),
    ];
  });
  usage.addAppearances([...new Set(appearances)], form ? [form, page] : [page]);
}

import { setPages } from '../../document/pages.ts';
import { formOf } from '../../forms/fields.ts';
import type { Dict } from '../../syntax/objects.ts';
import { appearancesOf, dictsIn, setUnlessEmpty } from '../graph.ts';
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
    if (entries.get('Subtype') === 'Popup') setUnlessEmpty(entries, 'Parent', excerpt.find(annotation.get('Parent')));
  }
  setPages(
    excerpt.to,
    pages.map(({ ref, entries }) => ({ ref, dict: entries })),
  );
}

/** A link to a page that is gone would do nothing, and its description may quote that page. */
function annotationsOf({ from, kept, lose }: Excerpt, page: Dict, links: Links): Dict[] {
  const isDead = (entries: Dict) => from.resolve(entries.get('Subtype')) === 'Link' && links.leadsAway(entries);
  const all = dictsIn(from, page.get('Annots')).filter((entries) => entries.has('Rect') && !kept.has(entries));
  if (all.some(isDead)) lose('navigation');
  return all.filter((entries) => !isDead(entries));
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

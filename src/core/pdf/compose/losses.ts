import type { Document } from '../document/document.ts';
import { fieldsOf, formOf } from '../forms/fields.ts';
import { isSigned } from '../forms/remove.ts';
import type { Lose, Loss } from '../loss.ts';
import type { Dict, PdfValue } from '../syntax/objects.ts';
import { claimsIn } from './identity.ts';

/** What neither a merge nor a part of this document can keep, and a packet has to allow. */
export function lossesOf(document: Document): Loss[] {
  const form = formOf(document);
  if (!form) return [];
  const fields = fieldsOf(document);
  const losses: Loss[] = [];
  // A static XFA form is also an ordinary form, which is kept. A dynamic one has only a page that says "Please wait".
  const isDynamic = document.resolve(document.catalog.get('NeedsRendering')) === true || fields.length === 0;
  if (isDynamic && document.resolve(form.get('XFA')) !== null) losses.push('xfa');
  if (fields.some(isSigned)) losses.push('signature');
  return losses;
}

/** What else any rewriting of it drops. `known` are its losses so far. */
export function noteRewritingLosses(document: Document, known: readonly string[], lose: Lose): void {
  const has = (holder: Dict | undefined, ...keys: string[]) =>
    keys.some((key) => hasContent(document, holder?.get(key)));
  const permissions = document.dict(document.catalog.get('Perms'));
  if (has(formOf(document), 'XFA') && !known.includes('xfa')) lose('static_xfa');
  if (has(permissions, 'UR', 'UR3')) lose('usage_rights');
  if ((has(document.catalog, 'DSS', 'Legal') || has(permissions, 'DocMDP')) && !known.includes('signature')) {
    lose('validation_data');
  }
}

/** The catalog's entries that a merge and a part account for in their own way (ISO 32000-2 table 29). */
const ACCOUNTED = new Set(
  `Type Version Extensions Pages PageLabels Names Dests ViewerPreferences PageLayout PageMode Outlines URI AcroForm
  Metadata StructTreeRoot MarkInfo Lang OutputIntents OCProperties Perms Legal NeedsRendering DSS Requirements
  LastModified`.split(/\s+/),
);

/** The loss that it is to leave out an entry of the catalog, of its name dictionary, or of a page (tables 29, 31, 32). */
const LOSSES = new Map(
  Object.entries({
    portfolio: 'Collection',
    actions: 'AA OpenAction PresSteps',
    scripts: 'JavaScript',
    attachments: 'AF EmbeddedFiles',
    navigation: 'Threads B',
    named_objects: 'AP Pages Templates AlternatePresentations Renditions',
    print_production: 'DPartRoot DPart SeparationInfo',
  }).flatMap(([loss, keys]) => keys.split(' ').map((key) => [key, loss as Loss])),
);

/** Notes each entry of `holder` that is not kept. One that the standard does not define is its producer's own. */
export function noteOmissions(
  document: Document,
  holder: Dict | undefined,
  isKept: (key: string) => boolean,
  lose: Lose,
) {
  for (const [key, value] of holder ?? []) {
    if (!isKept(key) && (key === 'Collection' || hasContent(document, value))) lose(LOSSES.get(key) ?? 'private_data');
  }
}

/** The page that a file opens at is the first document's to choose. Any other action on opening is a loss. */
export function noteCatalogOmissions(document: Document, kept: readonly string[], lose: Lose): void {
  const opening = document.dict(document.catalog.get('OpenAction'));
  const onlyGoes = !opening || (document.resolve(opening.get('S')) === 'GoTo' && !opening.has('Next'));
  const isKept = (key: string) => ACCOUNTED.has(key) || kept.includes(key) || (key === 'OpenAction' && onlyGoes);
  noteOmissions(document, document.catalog, isKept, lose);
}

/** Holds a finished PDF against a document in it, for what a merge, a brand and encryption each may take away. */
export function noteLostStandards(source: Document, result: Document, lose: Lose): void {
  const claims = claimsIn(source.content(source.catalog.get('Metadata')));
  const kept = claims.pdfa || claims.pdfua ? claimsIn(result.content(result.catalog.get('Metadata'))) : {};
  for (const kind of ['pdfa', 'pdfua'] as const) if (claims[kind] && !kept[kind]) lose(kind);
  const intentsOf = (document: Document) => document.list(document.catalog.get('OutputIntents')).length;
  if (intentsOf(result) < intentsOf(source)) lose('output_intent');
}

/** Producers write empty arrays, dictionaries and name trees. */
function hasContent(document: Document, value: PdfValue | undefined): boolean {
  const resolved = document.resolve(value);
  const entries = resolved instanceof Map && resolved.size === 1 ? document.resolve(resolved.get('Names')) : resolved;
  if (Array.isArray(entries)) return entries.length > 0;
  return resolved instanceof Map ? resolved.size > 0 || document.stream(value) !== undefined : resolved !== null;
}

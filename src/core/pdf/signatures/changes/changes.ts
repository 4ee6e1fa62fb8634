import type { PdfReader } from '../../file/reader.ts';
import { slice } from '../../file/source.ts';
import { catalogOf } from '../../file/structure.ts';
import { asList, type PdfValue, Ref } from '../../syntax/objects.ts';
import type { Coverage } from '../coverage.ts';
import { type FormNode, formNodes } from '../fields.ts';
import { type Permission, type Permissions, permissionsOf } from '../permissions.ts';
import type { Change } from '../report.ts';
import type { Revisions } from '../revisions.ts';
import { Comparison, forbidden } from './comparison.ts';
import { fieldChanges } from './form.ts';
import { annotationsOn, pageChanges, pagesIn } from './pages.ts';

/** The least permission that allows each change (ISO 32000-2 §12.8.2.2), and how to say that it was made. */
const NEEDS: Record<Change, [Permission, string]> = {
  validation_data: [1, 'validation data was added'],
  timestamp: [1, 'a timestamp was added'],
  metadata: [1, 'the metadata was updated'],
  signature: [2, 'a signature was added'],
  form_filling: [2, 'the form was filled in'],
  annotations: [3, 'annotations or appearances were changed'],
};

/** What was done to the file after it was signed. Throws a flaw at the first thing that is not permitted. */
export function checkLaterChanges(revisions: Revisions, { revision, field, end }: Coverage): Change[] {
  if (end === revisions.source.size || isOnlyLineEnd(revisions, end)) return [];
  const { size } = revisions.source;
  const isRevision = (revisions.sectionOffset(size) ?? 0) > (revisions.sectionOffset(end) ?? 0);
  // Viewers repair a cross-reference each in their own way, so nobody can say what they would show.
  if (!isRevision || revisions.latest.repairs.has('cross_reference_rebuilt')) {
    throw forbidden('bytes were appended that are not a sound revision');
  }
  // Reading the encryption dictionary as an object would be noted as a repair in the caller's reader.
  const latest = revisions.latest.trailer.has('Encrypt') ? revisions.open(size) : revisions.latest;
  const permissions = permissionsOf(revision, field);
  const changes = new Set<Change>();
  for (const change of changesBetween(revision, latest, permissions)) {
    const [needed, what] = NEEDS[change];
    if (needed > permissions.permission) throw forbidden(`${what}, which the document's permissions do not allow`);
    changes.add(change);
  }
  // Programs note their work in the metadata. With no such work, the metadata is what was tampered with.
  if (changes.size === 1 && changes.has('metadata')) throw forbidden('the metadata was changed');
  return [...changes].sort();
}

/** Some signers stop before the line end that follows `%%EOF`. */
function isOnlyLineEnd({ source }: Revisions, end: number): boolean {
  return source.size - end <= 2 && /^F(\r\n|\r|\n)$/.test(slice(source, end - 1, source.size).toString('latin1'));
}

/** All that the signed revision's trailer leads to must be as it was, except where a rule says otherwise. */
function* changesBetween(before: PdfReader, after: PdfReader, permissions: Permissions): Generator<Change> {
  const pages = pagesIn(before);
  const [oldFields, newFields] = [formNodes(before), formNodes(after)];
  const widgets = { before: numbersOf(oldFields), after: numbersOf(newFields) };
  const annotations = [...pages.values()].flatMap((page) => annotationsOn(before, page));
  const refs = [before.trailer.get('Root'), ...annotations].filter((value) => value instanceof Ref);
  const apart = new Set([...pages.keys(), ...widgets.before, ...refs.map(({ number }) => number)]);
  const comparison = new Comparison(before, after, apart);

  yield* trailerChanges(comparison);
  yield* catalogChanges(comparison);
  yield* pageChanges(comparison, pages, widgets);
  yield* fieldChanges(comparison, oldFields, newFields, permissions);
}

function* trailerChanges(comparison: Comparison): Generator<Change> {
  const [before, after] = [comparison.before.trailer, comparison.after.trailer];
  const firstId = ({ trailer, resolve }: PdfReader): PdfValue | undefined => asList(resolve(trailer.get('ID')))[0];
  const isSameKey = !before.has('Encrypt') || comparison.same(firstId(comparison.before), firstId(comparison.after));
  if (!isSameKey || !comparison.same(before.get('Encrypt'), after.get('Encrypt'))) {
    throw forbidden('the encryption was changed');
  }
  const [oldInfo, newInfo] = comparison.dicts(before, after, 'Info');
  // An update that leaves out /Info says nothing new.
  const keys = newInfo ? comparison.differences(oldInfo, newInfo) : [];
  if (keys.some((key) => key !== 'ModDate' && key !== 'Producer')) throw forbidden('the metadata was changed');
  if (keys.length > 0) yield 'metadata';
}

function* catalogChanges(comparison: Comparison): Generator<Change> {
  const [before, after] = [catalogOf(comparison.before), catalogOf(comparison.after)];
  for (const key of comparison.differences(before, after, ['AcroForm'])) {
    if (key === 'DSS') yield 'validation_data';
    else if (key === 'Metadata' || key === 'Version' || key === 'Extensions') yield 'metadata';
    else throw forbidden(key === 'Pages' ? 'pages were added, removed or changed' : 'the catalog was changed');
  }
  const [oldForm, newForm] = comparison.dicts(before, after, 'AcroForm');
  for (const key of comparison.differences(oldForm, newForm, ['Fields', 'SigFlags'])) {
    if (key === 'NeedAppearances' && comparison.after.resolve(newForm?.get(key)) !== true) continue;
    if (key !== 'DA' && key !== 'DR' && key !== 'NeedAppearances') throw forbidden('the form was changed');
    yield 'form_filling';
  }
}

function numbersOf(nodes: FormNode[]): Set<number> {
  return new Set(nodes.flatMap(({ number }) => number ?? []));
}

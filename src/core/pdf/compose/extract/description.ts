import { bareXmp } from '../../metadata/xmp.ts';
import { setUnlessEmpty } from '../graph.ts';
import { setXmp, versionFor } from '../identity.ts';
import { noteCatalogOmissions, noteOmissions } from '../losses.ts';
import type { Excerpt } from './excerpt.ts';

const CATALOG = ['Lang', 'OutputIntents', 'PageLayout', 'Extensions', 'Requirements', 'URI'];
const PREFERENCES = ['DisplayDocTitle', 'Direction', 'PrintScaling', 'Duplex', 'PickTrayByPDFSize'];

/** The title, the language, and the standards that the document claims to meet. */
export function copyDescription(excerpt: Excerpt): void {
  const { from, to } = excerpt;
  noteCatalogOmissions(from, [], excerpt.lose);
  noteOmissions(from, from.dict(from.catalog.get('Names')), (key) => key === 'Dests', excerpt.lose);
  to.version = versionFor([from]);
  excerpt.copyEntries(from.catalog, CATALOG, to.catalog);
  const preferences = from.dict(from.catalog.get('ViewerPreferences'));
  setUnlessEmpty(to.catalog, 'ViewerPreferences', excerpt.copyEntries(preferences, PREFERENCES));
  setUnlessEmpty(to.trailer, 'Info', excerpt.copyEntries(from.dict(from.trailer.get('Info')), ['Title']));
  const xmp = from.content(from.catalog.get('Metadata'));
  if (xmp) setXmp(to, bareXmp(xmp));
}

import { type Document, Stream } from '../document/document.ts';
import { type Dict, dict } from '../syntax/objects.ts';
import { dateString, textOf, textString } from '../syntax/text.ts';
import { XmpPacket } from './packet.ts';

interface Description {
  title?: string;
  /** A BCP 47 tag. */
  language?: string;
  time: Date;
}

/** Says the same in Info, the catalog and XMP. A title or language that is not given stays the document's own. */
export function describe(document: Document, given: Description): void {
  const { catalog, trailer } = document;
  const xmp = new XmpPacket(document.content(catalog.get('Metadata')));
  const info: Dict = new Map(document.dict(trailer.get('Info')));
  const ownLanguage = plain(textOf(document.resolve(catalog.get('Lang'))));
  const title = plain(given.title) ?? plain(xmp.text('dc:title')) ?? plain(textOf(document.resolve(info.get('Title'))));
  const language = plain(given.language) ?? ownLanguage;

  if (title) {
    info.set('Title', textString(title));
    if (title !== xmp.text('dc:title')) xmp.set('dc:title', title, 'Alt');
    const preferences = new Map(document.dict(catalog.get('ViewerPreferences')));
    catalog.set('ViewerPreferences', preferences.set('DisplayDocTitle', true));
  }
  if (language) {
    if (ownLanguage && ownLanguage !== language) keepLanguageOfTags(document, ownLanguage);
    info.set('Language', textString(language));
    xmp.set('dc:language', language, 'Bag');
    catalog.set('Lang', textString(language));
  }
  info.set('ModDate', dateString(given.time));
  const time = given.time.toISOString().replace(/\.\d+/, '');
  xmp.set('xmp:ModifyDate', time);
  xmp.set('xmp:MetadataDate', time);

  // PDF/A-4 forbids Info (ISO 19005-4 §6.1.3), and PDF/A-1 a filter on the metadata.
  if (xmp.text('pdfaid:part') === '4') trailer.delete('Info');
  else trailer.set('Info', document.add(info));
  catalog.set('Metadata', document.add(new Stream(dict({ Type: 'Metadata', Subtype: 'XML' }), xmp.toBytes())));
}

/** One line, of characters that XML can hold. */
function plain(text: string | undefined): string | undefined {
  return text?.replace(/[\p{Cc}\p{Cs}\u2028\u2029\ufffe\uffff]+/gu, ' ').trim() || undefined;
}

/** Tagged text inherits the catalog's language (ISO 32000-2 §14.9.2), and is still to be read aloud in its own. */
function keepLanguageOfTags(document: Document, language: string): void {
  const root = document.dict(document.catalog.get('StructTreeRoot'));
  for (const element of document.dicts(root?.get('K')))
    if (!element.has('Lang')) element.set('Lang', textString(language));
}

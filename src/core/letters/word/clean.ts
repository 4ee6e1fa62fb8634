import { invalid } from '../../errors.ts';
import { attribute, childOf, type Element, localName, rewrite } from './xml.ts';

const names = (list: string) => new Set(list.split(/\s+/));

const DROPPED = names(
  // What leads out of the document, or into another program. An embedded object keeps its picture.
  `w:attachedTemplate w:mailMerge w:frameset w:control w:objectEmbed w:objectLink w:movie OLEObject externalData svgBlip
  imgProps w:embedRegular w:embedBold w:embedItalic w:embedBoldItalic w:printerSettings ` +
    // What reviewers see, and a reader should not.
    `w:commentRangeStart w:commentRangeEnd w:commentReference w:trackRevisions w:rPrChange w:pPrChange w:sectPrChange
    w:tblPrChange w:tblPrExChange w:trPrChange w:tcPrChange w:tblGridChange w:numberingChange ` +
    // What only helps an editor.
    `w:documentProtection w:writeProtection w:proofErr w:lastRenderedPageBreak w:latentStyles w:smartTagPr w:customXmlPr`,
);
const TRACKED = names('w:ins w:del w:moveFrom w:moveTo w:cellIns w:cellDel w:cellMerge');
const INCLUDED = names('w:altChunk w:subDoc');
const WRAPPERS = names('w:smartTag w:customXml');
/** A picture of VML can name its file in an attribute. */
const VML_PICTURES = names('imagedata fill stroke image');

const linkedPicture = () =>
  invalid(
    'A picture in the letter is only a link, which is not followed, or is in an unusual format. In Word, insert it again as a PNG or a JPEG.',
  );

/** Leaves of a part what is to be printed. `lostPictures` are the ids of its pictures that are not in the file. */
export function clean(root: Element, lostPictures: Set<string>): void {
  rewrite(root, (one) => {
    const { tag } = one;
    if (TRACKED.has(tag))
      throw invalid('The letter has tracked changes. In Word, accept or reject them all, and save it.');
    if (INCLUDED.has(tag)) throw invalid('The letter includes another file. In Word, paste in its text, and save it.');
    if (DROPPED.has(tag)) return [];
    if (tag === 'blip' || VML_PICTURES.has(tag)) unlink(one, lostPictures);
    // LibreOffice would fill a content control from its own data, and not with our text.
    if (tag === 'w:sdt') return childOf(one, 'w:sdtContent')?.children ?? [];
    return WRAPPERS.has(tag) ? one.children : one;
  });
}

function unlink(picture: Element, lostPictures: Set<string>): void {
  const isLink = ([name, value]: [string, string]) =>
    value !== '' && (['link', 'src', 'href', 'althref'].includes(localName(name)) || lostPictures.has(value));
  const entries = Object.entries(picture.attributes);
  if (!entries.some(isLink)) return;
  picture.attributes = Object.fromEntries(entries.filter((entry) => !isLink(entry)));
  if (!attribute(picture, 'embed') && !attribute(picture, 'id')) throw linkedPicture();
}

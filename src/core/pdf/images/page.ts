import { Document, Stream } from '../document/document.ts';
import { type Page, setPages } from '../document/pages.ts';
import { dict } from '../syntax/objects.ts';
import { serialize } from '../syntax/serialize.ts';
import { textString } from '../syntax/text.ts';
import { drawImage, type Image, prepareImage } from './image.ts';

const A4 = { short: 595.276, long: 841.89 };
/** Viewers refuse a smaller page (ISO 32000-1 Annex C.2). */
const SHORTEST_SIDE = 3;

/** One page that the image fills, tagged as a figure. */
export function imageDocument(bytes: Buffer, alt: string): Document {
  const document = new Document();
  const image = prepareImage(bytes);
  const { width, height } = pageSizeFor(image);
  const content = `/Figure <</MCID 0>> BDC q ${serialize(width)} 0 0 ${serialize(height)} 0 0 cm /Image Do Q EMC`;
  const entries = dict({
    MediaBox: [0, 0, width, height],
    Resources: dict({ XObject: dict({ Image: drawImage(document, image) }) }),
    Contents: document.add(Stream.of(content)),
  });
  const page = { ref: document.add(entries), dict: entries };
  setPages(document, [page]);
  tagAsFigure(document, page, alt);
  return document;
}

/** The image's own size, unless it has none or exceeds A4, upright or sideways. Then it is fitted within that. */
function pageSizeFor({ width, height, hasDensity }: Image) {
  const fit = Math.min(A4.short / Math.min(width, height), A4.long / Math.max(width, height));
  const scale = hasDensity ? Math.min(1, fit) : fit;
  return { width: Math.max(SHORTEST_SIDE, width * scale), height: Math.max(SHORTEST_SIDE, height * scale) };
}

function tagAsFigure(document: Document, page: Page, alt: string): void {
  const [root, whole] = [document.add(null), document.add(null)];
  const layout = dict({ O: 'Layout', Placement: 'Block', BBox: [...document.list(page.dict.get('MediaBox'))] });
  const figure = document.add(
    dict({ Type: 'StructElem', S: 'Figure', P: whole, Pg: page.ref, K: 0, Alt: textString(alt), A: layout }),
  );
  document.set(whole, dict({ Type: 'StructElem', S: 'Document', P: root, K: [figure] }));
  const ParentTree = dict({ Nums: [0, [figure]] });
  document.set(root, dict({ Type: 'StructTreeRoot', K: [whole], ParentTree, ParentTreeNextKey: 1 }));
  page.dict.set('StructParents', 0).set('Tabs', 'S');
  document.catalog.set('StructTreeRoot', root).set('MarkInfo', dict({ Marked: true }));
}

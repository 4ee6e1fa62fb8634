import { Document } from '../document/document.ts';
import { setOnlyPage, tagOnlyPage } from '../document/one-page.ts';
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
  const resources = dict({ XObject: dict({ Image: drawImage(document, image) }) });
  const page = setOnlyPage(document, [width, height], resources, content);
  const layout = dict({ O: 'Layout', Placement: 'Block', BBox: [0, 0, width, height] });
  tagOnlyPage(document, page, [{ S: 'Figure', Alt: textString(alt), A: layout }]);
  return document;
}

/** The image's own size, unless it has none or exceeds A4, upright or sideways. Then it is fitted within that. */
function pageSizeFor({ width, height, hasDensity }: Image) {
  const fit = Math.min(A4.short / Math.min(width, height), A4.long / Math.max(width, height));
  const scale = hasDensity ? Math.min(1, fit) : fit;
  return { width: Math.max(SHORTEST_SIDE, width * scale), height: Math.max(SHORTEST_SIDE, height * scale) };
}

import { type Document, Stream } from '../document/document.ts';
import { type Page, pagesOf, viewOf } from '../document/pages.ts';
import { drawImage } from '../images/image.ts';
import { type Dict, dict } from '../syntax/objects.ts';
import { Typesetter } from '../text/typesetter.ts';
import { balance } from './balance.ts';
import { type Band, type BandStyle, footer, header, type Slots } from './bands.ts';
import type { Brand, Design } from './design.ts';
import { fillWith, rectangle, type Size, scaled, sheetFor, transform, transformed } from './paint.ts';
import { expandForDisplay, type Facts } from './placeholders.ts';
import { movePositions } from './positions.ts';
import { type Additions, freeName, PageResources } from './resources.ts';
import { matrixOf, type Shrink, shrinkBetween } from './shrink.ts';
import { watermark } from './watermark.ts';

const OPACITY = 0.12;
/** The share of a cover, from the bottom, that its watermark has. Higher up, the title's panel would hide it. */
const COVER_FOOT = 0.3;

type Fill = (pattern?: string) => string;

/** One page's stamps, and how far its header and footer reach in. */
interface Stamps {
  content: string;
  top: number;
  bottom: number;
}

export interface PageRoles {
  /** If so, the first page is counted but gets no header or footer. */
  hasCover: boolean;
  /** For each page, whether it leaves room for them, and so is not shrunk. */
  roomy?: boolean[];
}

/** Puts the header, the footer and the watermark on each page. A cover gets only the watermark. */
export function stampPages(document: Document, brand: Brand, facts: Facts, { hasCover, roomy }: PageRoles): void {
  const pages = pagesOf(document);
  const name = freeName(document, pages);
  const typesetter = new Typesetter(document, brand.typeface, name);
  const resources = new PageResources(document, name, additionsFor(document, brand, typesetter));
  const shrinks = new Map<Dict, Shrink>();
  const headers: Setting['headers'] = new Map();

  for (const [index, page] of pages.entries()) {
    const fill: Fill = (pattern = '') => expandForDisplay(pattern, facts, { page: index + 1, pages: pages.length });
    const view = viewOf(document, page);
    const sheet = sheetFor(view);
    const stamps = stampsFor(brand, { typesetter, name, sheet, fill, headers, isCover: hasCover && index === 0 });
    if (!stamps.content) continue;
    const [top, bottom] = [stamps.top * sheet.scale, stamps.bottom * sheet.scale];
    const needsRoom = brand.design.shrink && top + bottom > 0 && !roomy?.[index];
    const shrink = needsRoom ? shrinkBetween(view, top, bottom) : undefined;
    if (shrink) shrinks.set(page.dict, shrink);
    resources.extend(page.dict, shrink);
    overlay(document, page, transformed(view.matrix, scaled(sheet.scale, stamps.content)), shrink);
  }
  if (shrinks.size > 0) movePositions(document, shrinks);
  typesetter.finish();
}

function additionsFor(document: Document, { design, logo }: Brand, typesetter: Typesetter): Additions {
  const additions: Additions = { Font: typesetter.font };
  if (logo) additions.XObject = drawImage(document, logo);
  if (design.watermark) {
    additions.ExtGState = document.add(dict({ Type: 'ExtGState', ca: watermarkOf(design).opacity ?? OPACITY }));
    // Transparency came with PDF 1.4.
    if (document.version < '1.4') document.version = '1.4';
  }
  return additions;
}

interface Setting {
  typesetter: Typesetter;
  /** Of the font, the logo and the watermark's opacity among the resources. */
  name: string;
  sheet: Size;
  fill: Fill;
  isCover: boolean;
  /** Most documents have the same header on every page. */
  headers: Map<string, Band | undefined>;
}

function stampsFor({ design, colour, logo }: Brand, setting: Setting): Stamps {
  const { typesetter, name, sheet, fill, isCover, headers } = setting;
  const style: BandStyle = { typesetter, colour };
  const headerStyle = logo ? { ...style, logo: { name, width: logo.width, height: logo.height } } : style;
  const slots = slotsOf(design.header, fill);
  const key = JSON.stringify([slots, sheet]);
  if (!isCover && !headers.has(key)) headers.set(key, header(slots, sheet, headerStyle));
  const top = isCover ? undefined : headers.get(key);
  const bottom = isCover ? undefined : footer(slotsOf(design.footer, fill), sheet, style);
  const text = fill(watermarkOf(design).text);
  const area = isCover ? { width: sheet.width, height: COVER_FOOT * sheet.height } : sheet;
  const content = [
    text && artifact('/Watermark', `/${name} gs ${fillWith(colour)}\n${watermark(typesetter, text, area)}`),
    top && artifact('/Header /Attached [/Top]', top.content),
    bottom && artifact('/Footer /Attached [/Bottom]', bottom.content),
  ];
  return { content: content.filter(Boolean).join('\n'), top: top?.depth ?? 0, bottom: bottom?.depth ?? 0 };
}

function slotsOf(band: Design['header'], fill: Fill): Slots {
  if (typeof band === 'string') return { left: '', center: fill(band), right: '' };
  return { left: fill(band?.left), center: fill(band?.center), right: fill(band?.right) };
}

function watermarkOf({ watermark: given = '' }: Design): Exclude<Design['watermark'], string | undefined> {
  return typeof given === 'string' ? { text: given } : given;
}

/** Screen readers pass over artifacts (ISO 32000-2 §14.8.2.2). */
function artifact(subtype: string, content: string): string {
  return `/Artifact <</Type /Pagination /Subtype ${subtype}>> BDC q\n${content}\nQ EMC`;
}

/** The page's own streams stay on the page, where its tags expect them. The clip keeps hidden what was cropped off. */
function overlay(document: Document, { dict: page }: Page, stamps: string, shrink: Shrink | undefined): void {
  const { streams, closing } = balance(document, page.get('Contents'));
  const before = shrink ? `q ${transform(matrixOf(shrink))} ${rectangle(shrink.visible)} W n\n` : 'q\n';
  const after = `\n${closing}Q\n${stamps}\n`;
  page.set('Contents', [document.add(Stream.of(before)), ...streams, document.add(Stream.of(after))]);
}

import { Document, Stream } from '../document/document.ts';
import { setOnlyPage, tagOnlyPage } from '../document/one-page.ts';
import { drawImage } from '../images/image.ts';
import { describe } from '../metadata/describe.ts';
import { XmpPacket } from '../metadata/packet.ts';
import { dict } from '../syntax/objects.ts';
import { isRightToLeft } from '../text/direction.ts';
import { Typesetter } from '../text/typesetter.ts';
import { ALIGN, drawBlock, fitBlock, setBlock, shrinkToFit } from './block.ts';
import type { Brand } from './design.ts';
import { filled, fillWith, fitted, INK, legibleOn, picture, type Size, scaled, sheetFor } from './paint.ts';
import { expand, expandForDisplay, type Facts } from './placeholders.ts';

const MARGIN = 64;
const TITLE_SIZE = 34;
const LINE_SIZE = 14;
const LINE_GAP = 9;
const LOGO = { width: 220, height: 72 };
/** The coloured panel that holds the title, as shares of the page's height. */
const PANEL = { bottom: 0.46, top: 0.76, padding: 0.045 };

/** The sheet, and where its lines start: at the right margin, under a right-to-left title. */
interface Layout extends Size {
  x: number;
  align: number;
}

/** A5 to A0, B5 and B4, and the North American sizes, upright and in points. */
const PAPERS = [
  [420, 595],
  [595, 842],
  [842, 1191],
  [1191, 1684],
  [1684, 2384],
  [2384, 3370],
  [499, 709],
  [709, 1001],
  [396, 612],
  [522, 756],
  [612, 792],
  [612, 1008],
  [792, 1224],
] as const;
const A4 = { width: 595.28, height: 841.89 };

/** The page's own size if it is a usual one, and otherwise A4. That lies on its side only before a large, wide page. */
export function paperFor({ width, height }: Size): Size {
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  if (PAPERS.some(([across, up]) => Math.abs(across - short) <= 3 && Math.abs(up - long) <= 3))
    return { width, height };
  return width > height && width > A4.width ? { width: A4.height, height: A4.width } : A4;
}

/** One tagged page of the given size, if the template has a cover. */
export function coverFor(brand: Brand, facts: Facts, size: Size): Document | undefined {
  const { cover, language } = brand.design;
  if (!cover) return undefined;
  const document = new Document();
  const typesetter = new Typesetter(document, brand.typeface);
  const sheet = sheetFor(size);
  const title = expandForDisplay(cover.title, facts);
  const lines = (cover.lines ?? []).map((line) => expandForDisplay(line, facts));
  const align = isRightToLeft(title) ? ALIGN.right : ALIGN.left;
  const layout = { ...sheet, align, x: MARGIN + align * (sheet.width - 2 * MARGIN) };

  const elements = [
    { role: 'H1', content: drawTitle(typesetter, title, layout, brand) },
    ...drawLines(typesetter, lines, layout).map((content) => ({ role: 'P', content })),
  ];
  const marked = elements.map(({ role, content }, id) => `/${role} <</MCID ${id}>> BDC\n${content}\nEMC`);
  const content = [`/Artifact BMC\n${drawBackdrop(brand, layout)}\nEMC`, ...marked].join('\n');
  const resources = dict({ Font: typesetter.fonts });
  if (brand.logo) resources.set('XObject', dict({ Logo: drawImage(document, brand.logo) }));
  const page = setOnlyPage(document, [size.width, size.height], resources, scaled(sheet.scale, content));
  typesetter.finish();
  const roles = elements.map(({ role }) => ({ S: role }));
  tagOnlyPage(document, page, roles);
  if (language) claimAccessibility(document);
  describe(document, { title: expand(cover.title, facts), language, time: facts.time });
  return document;
}

function drawBackdrop({ colour, logo }: Brand, { width, height, x, align }: Layout): string {
  const panel = filled([0, PANEL.bottom * height, width, PANEL.top * height], colour);
  if (!logo) return panel;
  const above = (1 - PANEL.top) * height;
  const size = fitted(logo, { width: LOGO.width, height: Math.min(LOGO.height, above / 2) });
  return `${panel}\n${picture('Logo', size, x - align * size.width, height - (above + size.height) / 2)}`;
}

function drawTitle(typesetter: Typesetter, title: string, { width, height, x, align }: Layout, brand: Brand): string {
  const bounds = { width: width - 2 * MARGIN, height: (PANEL.top - PANEL.bottom - 2 * PANEL.padding) * height };
  const block = fitBlock(typesetter, title, TITLE_SIZE, bounds);
  const top = (PANEL.bottom + PANEL.padding) * height + block.height;
  return `${fillWith(legibleOn(brand.colour))}\n${drawBlock(block, x, top, align)}`;
}

/** An empty line leaves a gap, and no element. */
function drawLines(typesetter: Typesetter, lines: string[], { width, height, x, align }: Layout): string[] {
  let top = (PANEL.bottom - PANEL.padding) * height;
  const bounds = { width: width - 2 * MARGIN, height: top - MARGIN / 2 };
  const { blocks, gap } = shrinkToFit(bounds, (scale) => {
    const blocks = lines.map((line) => setBlock(typesetter, line, LINE_SIZE * scale, bounds.width));
    const gap = LINE_GAP * scale;
    return { blocks, gap, width: bounds.width, height: blocks.reduce((sum, block) => sum + block.height + gap, 0) };
  });
  return blocks.flatMap((block) => {
    const content = `${fillWith(INK)}\n${drawBlock(block, x, top, align)}`;
    top -= block.height + gap;
    return block.width > 0 ? content : [];
  });
}

/** A merge keeps a claim only if every input makes it. The cover meets PDF/UA-1 once its language is known. */
function claimAccessibility(document: Document): void {
  const xmp = new XmpPacket();
  xmp.set('pdfuaid:part', '1');
  document.catalog.set('Metadata', document.add(new Stream(new Map(), xmp.toBytes())));
}

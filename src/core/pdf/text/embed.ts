import { createHash } from 'node:crypto';
import { type Document, Stream } from '../document/document.ts';
import { type Dict, dict } from '../syntax/objects.ts';
import { ASCENT, type Cluster, DESCENT, inkOf } from './cluster.ts';
import { compactFont } from './compact-font.ts';

const SYMBOLIC = 4;
/** The most that one section of a CMap may hold. */
const SECTION = 100;

export const hexCode = (code: number): string => code.toString(16).padStart(4, '0');

/** A Type 0 font (ISO 32000-2 §9.7) in which code n shows `glyphs[n - 1]`. */
export function embedFont(document: Document, family: string, glyphs: readonly Cluster[]): Dict {
  const name = `${subsetTag(glyphs)}+${family}`;
  const box = inkOf(glyphs);
  const descriptor = dict({
    Type: 'FontDescriptor',
    FontName: name,
    Flags: SYMBOLIC,
    FontBBox: box,
    ItalicAngle: 0,
    Ascent: ASCENT,
    Descent: -DESCENT,
    CapHeight: 700,
    StemV: 80,
    FontFile3: document.add(Stream.of(compactFont(name, glyphs, box), dict({ Subtype: 'CIDFontType0C' }))),
  });
  const descendant = dict({
    Type: 'Font',
    Subtype: 'CIDFontType0',
    BaseFont: name,
    CIDSystemInfo: dict({ Registry: Buffer.from('Adobe'), Ordering: Buffer.from('Identity'), Supplement: 0 }),
    FontDescriptor: document.add(descriptor),
    W: [0, [0, ...glyphs.map(({ width }) => width)]],
  });
  return dict({
    Type: 'Font',
    Subtype: 'Type0',
    BaseFont: name,
    Encoding: 'Identity-H',
    DescendantFonts: [document.add(descendant)],
    ToUnicode: document.add(Stream.of(toUnicode(glyphs))),
  });
}

/** §9.9.2: six capitals that differ between subsets. */
function subsetTag(glyphs: readonly Cluster[]): string {
  const contents = glyphs.map(({ text, width }) => `${text} ${width}`).join();
  const digest = createHash('sha256').update(contents).digest();
  return String.fromCharCode(...digest.subarray(0, 6).map((byte) => 65 + (byte % 26)));
}

/** §9.10.3. */
function toUnicode(glyphs: readonly Cluster[]): string {
  const utf16 = (text: string) => Buffer.from(text, 'utf16le').swap16().toString('hex');
  const pairs = glyphs.map(({ text }, at) => `<${hexCode(at + 1)}> <${utf16(text || ' ')}>`);
  const sections: string[] = [];
  for (let start = 0; start < pairs.length; start += SECTION) {
    const section = pairs.slice(start, start + SECTION);
    sections.push(`${section.length} beginbfchar`, ...section, 'endbfchar');
  }
  return [
    '/CIDInit /ProcSet findresource begin 12 dict begin begincmap',
    '/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def',
    '/CMapName /Adobe-Identity-UCS def /CMapType 2 def',
    '1 begincodespacerange <0000> <ffff> endcodespacerange',
    ...sections,
    'endcmap CMapName currentdict /CMap defineresource pop end end',
  ].join('\n');
}

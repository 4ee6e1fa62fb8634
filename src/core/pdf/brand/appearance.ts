import { type Document, Stream } from '../document/document.ts';
import { dict, type Ref } from '../syntax/objects.ts';
import { isRightToLeft } from '../text/direction.ts';
import type { Typeface } from '../text/typeface.ts';
import { Typesetter } from '../text/typesetter.ts';
import { ALIGN, drawBlock, setBlock, shrinkToFit } from './block.ts';
import { rectangle, type Size } from './paint.ts';

const FIRST_LINE_SIZE = 11;
const LINE_SIZE = 8;
const LINE_GAP = 2;

/** A form XObject: a frame around `lines`, the first of them larger. It is grey, which every output intent allows. */
export function signatureAppearance(
  document: Document,
  typeface: Typeface,
  { width, height, lines }: Size & { lines: string[] },
): Ref {
  const typesetter = new Typesetter(document, typeface);
  const padding = Math.min(8, width / 10, height / 10);
  const edge = padding / 16;
  const frame = [
    `0.55 g ${rectangle([0, 0, width, height])} ${rectangle([edge, edge, width - edge, height - edge])} f*`,
    `0.2 g ${rectangle([0, 0, padding / 2, height])} f`,
  ];
  const inside = { width: width - 3 * padding, height: height - 2 * padding };
  const text = inside.width > 0 && inside.height > 0 ? drawLines(typesetter, lines, inside, padding) : [];
  typesetter.finish();
  const Resources = dict({ Font: typesetter.fonts });
  const entries = dict({ Type: 'XObject', Subtype: 'Form', BBox: [0, 0, width, height], Resources });
  return document.add(Stream.of([...frame, '0.1 g', ...text].join('\n'), entries));
}

function drawLines(typesetter: Typesetter, lines: string[], inside: Size, padding: number): string[] {
  const { blocks, gap, height } = shrinkToFit(inside, (scale) => {
    const blocks = lines.map((line, at) =>
      setBlock(typesetter, line, (at === 0 ? FIRST_LINE_SIZE : LINE_SIZE) * scale, inside.width),
    );
    const width = Math.max(0, ...blocks.map((block) => block.width));
    const gap = LINE_GAP * scale;
    return { blocks, gap, width, height: blocks.reduce((sum, block) => sum + block.height + gap, 0) };
  });
  const align = isRightToLeft(lines[0] ?? '') ? ALIGN.right : ALIGN.left;
  let top = padding + (inside.height + height + gap) / 2;
  return blocks.map((block) => {
    top -= block.height + gap;
    return drawBlock(block, 2 * padding + align * inside.width, top + block.height, align);
  });
}

import { orUndefined } from '../errors.ts';
import { ALIGN, drawBlock, fitBlock } from './brand/block.ts';
import { type Colour, colourOf, filled, fillWith, INK, legibleOn, QUIET_INK } from './brand/paint.ts';
import { Document, Stream } from './document/document.ts';
import { setOnlyPage } from './document/one-page.ts';
import { save } from './document/save.ts';
import { describe } from './metadata/describe.ts';
import { dict } from './syntax/objects.ts';
import { textString } from './syntax/text.ts';
import type { Typeface } from './text/typeface.ts';
import { Typesetter } from './text/typesetter.ts';

type Row = [label: string, value: string];

export interface Certificate {
  title: string;
  subtitle: string;
  sections: { heading: string; rows: Row[] }[];
  footnote: string;
  attachment: { name: string; text: string };
  time: number;
}

const [WIDTH, HEIGHT] = [595.28, 841.89];
const MARGIN = 56;
const VALUES_AT = MARGIN + 124;
const ROW = 14;
/** The longest section leaves out its middle beyond this, so that one page is enough. */
const MOST_ROWS = 28;

export async function drawCertificate(
  { title, subtitle, sections, footnote, attachment, time }: Certificate,
  typeface: Typeface,
) {
  const document = new Document();
  const typesetter = new Typesetter(document, typeface);
  function text(words: string, size: number, colour: Colour, x: number, baseline: number): string {
    const block = fitBlock(typesetter, drawable(words, typeface), size, {
      width: WIDTH - MARGIN - x,
      height: 3 * size,
    });
    return `${fillWith(colour)}\n${drawBlock(block, x, baseline + (block.lines[0]?.ascent ?? 0), ALIGN.left)}`;
  }

  const accent = colourOf();
  const content = [
    filled([0, HEIGHT - 124, WIDTH, HEIGHT], accent),
    text(title, 26, legibleOn(accent), MARGIN, HEIGHT - 70),
    text(subtitle, 10.5, legibleOn(accent), MARGIN, HEIGHT - 96),
  ];
  let y = HEIGHT - 124;
  for (const { heading, rows } of sections) {
    y -= 32;
    content.push(text(heading, 12, accent, MARGIN, y), filled([MARGIN, y - 6.5, WIDTH - MARGIN, y - 6], accent));
    y -= 7;
    for (const [label, value] of abridged(rows, attachment.name)) {
      y -= ROW;
      content.push(text(label, 8.5, QUIET_INK, MARGIN, y), text(value, 8.5, INK, VALUES_AT, y));
    }
  }
  content.push(text(footnote, 8, QUIET_INK, MARGIN, 52));

  setOnlyPage(document, [WIDTH, HEIGHT], dict({ Font: typesetter.fonts }), content.join('\n'));
  typesetter.finish();
  attach(document, attachment);
  describe(document, { title, language: 'en', time: new Date(time) });
  return save(document);
}

/** A contract may be named in any script. A character that no font here has is shown by its code, and is whole in the attachment. */
function drawable(words: string, typeface: Typeface): string {
  const canDraw = (text: string) => orUndefined(() => typeface.shape(text)) !== undefined;
  if (canDraw(words)) return words;
  const codeOf = (character: string) => `[U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}]`;
  const mended = words.replace(/[^ -~]/gu, (character) => (canDraw(character) ? character : codeOf(character)));
  // A letter and its mark may each be in a font, and yet not in the same one.
  return canDraw(mended) ? mended : words.replace(/[^ -~]/gu, codeOf);
}

function abridged(rows: Row[], attached: string): Row[] {
  if (rows.length <= MOST_ROWS) return rows;
  const left: Row = ['…', `${rows.length - MOST_ROWS + 1} more are in the attached ${attached}`];
  return [...rows.slice(0, MOST_ROWS / 2 - 1), left, ...rows.slice(-MOST_ROWS / 2)];
}

/** ISO 32000-2 §7.11.4. */
function attach(document: Document, { name, text }: Certificate['attachment']): void {
  const file = document.add(new Stream(dict({ Type: 'EmbeddedFile' }), Buffer.from(text)));
  const spec = dict({ Type: 'Filespec', F: textString(name), UF: textString(name), EF: dict({ F: file }) });
  document.catalog.set('Names', dict({ EmbeddedFiles: dict({ Names: [textString(name), document.add(spec)] }) }));
}

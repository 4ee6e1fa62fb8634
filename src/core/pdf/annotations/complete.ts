import { JobError } from '../../errors.ts';
import { type Document, Stream } from '../document/document.ts';
import type { Page } from '../document/pages.ts';
import { borderOf, colourOf, type Frame } from '../forms/frame.ts';
import { Layout } from '../forms/layout.ts';
import { styleFrom } from '../forms/style.ts';
import { hasArea, normalAppearance, rectOf } from '../forms/widget.ts';
import type { Lose } from '../loss.ts';
import { type Dict, dict, type PdfValue } from '../syntax/objects.ts';
import { operands } from '../syntax/serialize.ts';
import { textOf } from '../syntax/text.ts';
import type { Typesetter } from '../text/typesetter.ts';
import * as shapes from './shapes.ts';

type Subject = shapes.Subject;

const ICON_SIZE = 20;
const CAPTION_SIZE = 9;
const NOTE = '0.5 0.5 19 19 re B 4 14 m 16 14 l 4 10 m 16 10 l 4 6 m 12 6 l S';
const CLIP = '0.5 0.5 19 19 re B 10 13 m 10 6 l 10 3 6 3 6 6 c 6 14 l 6 18 14 18 14 14 c 14 6 l S';
const SPEAKER = '0.5 0.5 19 19 re B 4 8 m 8 8 l 14 4 l 14 16 l 8 12 l 4 12 l s';

/** Links and pop-ups are not here: they are a viewer's controls, and not part of the page. */
const DRAWINGS = new Map<PdfValue, (subject: Subject, typesetter: Typesetter) => string>([
  ['Highlight', shapes.markup((length, height) => `0 0 ${operands(length, height)} re f`)],
  ['Underline', shapes.markup((length) => `1 w 0 1 m ${operands(length)} 1 l S`)],
  [
    'StrikeOut',
    shapes.markup((length, height) => `1 w 0 ${operands(height / 2)} m ${operands(length, height / 2)} l S`),
  ],
  ['Squiggly', shapes.markup(shapes.squiggle)],
  ['Square', shapes.square],
  ['Circle', shapes.ellipse],
  ['Polygon', shapes.polygon],
  [
    'PolyLine',
    (subject) => shapes.line(subject, shapes.pointsIn(subject.document, subject.annotation.get('Vertices'))),
  ],
  ['Line', captionedLine],
  ['Ink', shapes.ink],
  ['Caret', caret],
  ['FreeText', freeText],
  ['Stamp', stamp],
  ['Text', icon(NOTE)],
  ['FileAttachment', icon(CLIP)],
  ['Sound', icon(SPEAKER)],
]);
/** These have C as their outline, and IC as their inside. */
const OUTLINED = new Set<PdfValue>(['Square', 'Circle', 'Polygon', 'PolyLine', 'Line']);
const STROKED = new Set<PdfValue>(['Polygon', 'PolyLine', 'Line', 'Ink']);
/** The standard stamps (ISO 32000-2 §12.5.6.12) have no colour of their own. These are the ones that poppler gives them. */
const RED_STAMPS = new Set<PdfValue>([
  'NotApproved',
  'Expired',
  'NotForPublicRelease',
  'Confidential',
  'Sold',
  'TopSecret',
]);
const BLUE_STAMPS = new Set<PdfValue>([
  'Approved',
  'Experimental',
  'AsIs',
  'Final',
  'Departmental',
  'ForComment',
  'ForPublicRelease',
]);

/** Draws each annotation that has no appearance. Viewers would draw it each in their own way, or not at all. */
export function completeAnnotations(document: Document, pages: Page[], typesetter: Typesetter, lose: Lose): void {
  for (const list of new Set(pages.map((page) => document.list(page.dict.get('Annots'))))) {
    for (const annotation of list.flatMap((entry) => document.dict(entry) ?? [])) {
      const type = document.resolve(annotation.get('Subtype'));
      if (!DRAWINGS.has(type) || document.dict(normalAppearance(document, annotation))) continue;
      try {
        if (hasArea(document, annotation) || STROKED.has(type)) drawAnnotation(document, annotation, type, typesetter);
      } catch (error) {
        if (!(error instanceof JobError && error.errorClass === 'validation_failed')) throw error;
        lose('appearance');
      }
    }
  }
}

function drawAnnotation(document: Document, annotation: Dict, type: PdfValue, typesetter: Typesetter): void {
  const [own, inside] = ['C', 'IC'].map((key) => colourOf(document, annotation.get(key)));
  const colour = own ?? usualColour(type, document.resolve(annotation.get('Name')));
  const { width, style, dashes } = borderOf(document, annotation);
  // An empty array, unlike an absent one, is transparent.
  const hasOutline = width > 0 && (own !== undefined || !annotation.has('C'));
  const paint = inside ? (hasOutline ? 'B' : 'f') : hasOutline ? 'S' : 'n';
  const box = rectOf(document, annotation);
  const drawing = DRAWINGS.get(type)?.({ document, annotation, box, lineWidth: width, paint }, typesetter);
  if (!drawing) return;
  if (STROKED.has(type)) {
    // Producers often give the rectangle of the points alone, and an appearance is cut off at it.
    const reach = annotation.has('Cap') ? 2 * CAPTION_SIZE + 5 * width : annotation.has('LE') ? 5 * width : width;
    annotation.set(
      'Rect',
      box.map((side, at) => side + (at < 2 ? -reach : reach)),
    );
  }

  const opacity = document.number(annotation.get('CA')) ?? 1;
  const state = dict({ CA: opacity, ca: opacity, BM: type === 'Highlight' ? 'Multiply' : 'Normal' });
  const Resources = dict({ ExtGState: dict({ Look: state }), Font: drawing.includes('BT') ? typesetter.fonts : null });
  const pen = `${colour.toUpperCase()} ${operands(width)} w ${style === 'D' ? `[${operands(...dashes)}] 0 d` : ''}`;
  const content = `/Look gs ${(OUTLINED.has(type) && inside) || colour} ${pen}\n${drawing}`;
  const entries = dict({ Type: 'XObject', Subtype: 'Form', BBox: rectOf(document, annotation), Resources });
  annotation.set('AP', dict({ N: document.add(Stream.of(content, entries)) }));
}

function usualColour(type: PdfValue, name: PdfValue): string {
  if (type === 'Highlight') return '1 1 0 rg';
  if (type === 'Stamp' && RED_STAMPS.has(name)) return '0.75 0 0 rg';
  return type === 'Stamp' && BLUE_STAMPS.has(name) ? '0 0.3 0.43 rg' : '0 g';
}

function captionedLine(subject: Subject, typesetter: Typesetter): string {
  const { document, annotation } = subject;
  const { path, middle } = shapes.measuredLine(subject);
  const caption =
    document.resolve(annotation.get('Cap')) === true && textOf(document.resolve(annotation.get('Contents')));
  if (!caption || !path) return path;
  const { width, content } = typesetter.line(caption, CAPTION_SIZE);
  const colour = colourOf(document, annotation.get('C')) ?? '0 g';
  return `${path} ${operands(...middle)} cm 1 0 0 1 ${operands(-width / 2, subject.lineWidth + 2)} cm ${colour} ${content}`;
}

function caret(subject: Subject): string {
  const [left, bottom, right, top] = shapes.innerBox(subject);
  const middle = (left + right) / 2;
  const curve = (x: number, y: number) => `${operands(middle, (3 * bottom + top) / 4, x, y)} v`;
  return `${operands(left, bottom)} m ${curve(middle, top)} ${curve(right, bottom)} f`;
}

/** At the rectangle's top left corner, where viewers put theirs. */
function icon(path: string): (subject: Subject) => string {
  return ({ document, annotation, box: [left, bottom, right, top] }) => {
    const side = Math.min(ICON_SIZE, right - left, top - bottom);
    const place = operands(side / ICON_SIZE, 0, 0, side / ICON_SIZE, left, top - side);
    return `${place} cm ${colourOf(document, annotation.get('C')) ?? '1 g'} 0 G 1 w [] 0 d ${path}`;
  };
}

/** Its C is the background, and its text's colour is also that of its border and its callout. */
function freeText(subject: Subject, typesetter: Typesetter): string {
  const { document, annotation, lineWidth } = subject;
  const style = styleFrom((key) => document.resolve(annotation.get(key)));
  const background = colourOf(document, annotation.get('C'));
  const paint = background ? (lineWidth > 0 ? 'B' : 'f') : lineWidth > 0 ? 'S' : 'n';
  const callout = shapes.line(subject, shapes.pointsIn(document, annotation.get('CL')));
  const text = textOf(document.resolve(annotation.get('Contents'))) ?? '';
  const lines = inBox(subject, (frame) => new Layout(typesetter, frame, style).paragraphs(text));
  return `${background ?? ''} ${style.colour.toUpperCase()} ${shapes.square({ ...subject, paint })} ${callout} ${style.colour} ${lines}`;
}

/** Its name in words, such as "Not Approved". */
function stamp(subject: Subject, typesetter: Typesetter): string {
  const name = subject.document.resolve(subject.annotation.get('Name'));
  const text = (typeof name === 'string' ? name : 'Draft')
    .replace(/^S[BH](?=[A-Z])/, '')
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  const framed = { ...subject, lineWidth: 2, paint: 'S' };
  const style = { font: '', size: 0, colour: '', alignment: 0.5 };
  return `2 w ${shapes.square(framed)} ${inBox(framed, (frame) => new Layout(typesetter, frame, style).line(text))}`;
}

function inBox(subject: Subject, draw: (frame: Frame) => string): string {
  const [left, bottom, right, top] = shapes.innerBox(subject);
  const [width, height, inset] = [right - left, top - bottom, subject.lineWidth / 2];
  if (Math.min(width, height) <= 2 * inset) return '';
  return `1 0 0 1 ${operands(left, bottom)} cm ${draw({ width, height, inset, matrix: [1, 0, 0, 1, 0, 0], content: '' })}`;
}

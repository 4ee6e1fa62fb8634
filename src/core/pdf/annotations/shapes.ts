import type { Document } from '../document/document.ts';
import type { Box, Matrix } from '../document/pages.ts';
import { circle } from '../forms/frame.ts';
import type { Dict, PdfValue } from '../syntax/objects.ts';
import { operands } from '../syntax/serialize.ts';

// The annotations that are lines and shapes (ISO 32000-2 §12.5.6.7 to §12.5.6.13), in the page's own space.

type Point = [x: number, y: number];

/** An annotation that is being drawn. Its colours and its line width are set. */
export interface Subject {
  document: Document;
  annotation: Dict;
  box: Box;
  lineWidth: number;
  /** The operator that paints a closed shape: its outline, its inside, both or neither. */
  paint: string;
}

export function pointsIn(document: Document, value: PdfValue | undefined): Point[] {
  const numbers = document.list(value).map((entry) => document.number(entry) ?? 0);
  return Array.from({ length: numbers.length >> 1 }, (_, at) => [numbers[2 * at] ?? 0, numbers[2 * at + 1] ?? 0]);
}

const polyline = (points: Point[]): string =>
  points.map((point, at) => `${operands(...point)} ${at === 0 ? 'm' : 'l'}`).join(' ');

/** The rectangle, less its stated margins and half of the line that runs round it. */
export function innerBox({ document, annotation, box, lineWidth }: Subject): Box {
  const margins = document.list(annotation.get('RD')).map((entry) => document.number(entry));
  const [left = 0, top = 0, right = 0, bottom = 0] = margins;
  const half = lineWidth / 2;
  return [box[0] + left + half, box[1] + bottom + half, box[2] - right - half, box[3] - top - half];
}

export function square(subject: Subject): string {
  const [left, bottom, right, top] = innerBox(subject);
  return `${operands(left, bottom, right - left, top - bottom)} re ${subject.paint}`;
}

export function ellipse(subject: Subject): string {
  const [left, bottom, right, top] = innerBox(subject);
  return `${circle((left + right) / 2, (bottom + top) / 2, (right - left) / 2, (top - bottom) / 2)} ${subject.paint}`;
}

export function polygon({ document, annotation, paint }: Subject): string {
  const points = pointsIn(document, annotation.get('Vertices'));
  return points.length > 1 ? `${polyline(points)} h ${paint}` : '';
}

export function ink({ document, annotation }: Subject): string {
  const strokes = document.list(annotation.get('InkList')).map((stroke) => pointsIn(document, stroke));
  return strokes.map((points) => (points.length > 0 ? `1 J 1 j ${polyline(points)} S` : '')).join('\n');
}

/** An open line through `points`, with the annotation's endings. */
export function line(subject: Subject, points: Point[]): string {
  if (points.length < 2) return '';
  const [first, last] = subject.document.list(subject.annotation.get('LE')).map(subject.document.resolve);
  return `${polyline(points)} S ${ending(subject, first, points)} ${ending(subject, last, points.toReversed())}`;
}

/** Leader lines set a line off from the points that it measures. `middle` is a space at its middle, along it. */
export function measuredLine(subject: Subject): { path: string; middle: Matrix } {
  const { document, annotation } = subject;
  const points = pointsIn(document, annotation.get('L'));
  const [across, up] = directionOf(points);
  const offset = document.number(annotation.get('LL')) ?? 0;
  const moved = points.map(([x, y]): Point => [x - up * offset, y + across * offset]);
  const leaders = offset ? points.map((point, at) => `${polyline([point, moved[at] ?? point])} S`) : [];
  const [[x1, y1] = [0, 0], [x2, y2] = [0, 0]] = moved;
  const path = [...leaders, line(subject, moved)].join('\n');
  return { path, middle: [across, up, -up, across, (x1 + x2) / 2, (y1 + y2) / 2] };
}

function directionOf([[x1, y1] = [0, 0], [x2, y2] = [0, 0]]: Point[]): Point {
  const length = Math.hypot(x2 - x1, y2 - y1);
  return length > 0 ? [(x2 - x1) / length, (y2 - y1) / length] : [1, 0];
}

/** Table 179, with the tip at the origin and the line along the x axis, in line widths. */
const ENDINGS = new Map<PdfValue | undefined, string>([
  ['Square', '-3 -3 6 6 re'],
  ['Circle', circle(0, 0, 3)],
  ['Diamond', '-3 0 m 0 3 l 3 0 l 0 -3 l h'],
  ['OpenArrow', '6 3.5 m 0 0 l 6 -3.5 l'],
  ['ClosedArrow', '6 3.5 m 0 0 l 6 -3.5 l h'],
  ['ROpenArrow', '-6 3.5 m 0 0 l -6 -3.5 l'],
  ['RClosedArrow', '-6 3.5 m 0 0 l -6 -3.5 l h'],
  ['Butt', '0 3 m 0 -3 l'],
  ['Slash', '1.5 2.6 m -1.5 -2.6 l'],
]);

function ending({ lineWidth, paint }: Subject, style: PdfValue | undefined, points: Point[]): string {
  const path = ENDINGS.get(style);
  if (!path) return '';
  const [cos, sin] = directionOf(points).map((part) => part * lineWidth) as Point;
  return `q ${operands(cos, sin, -sin, cos, ...(points[0] ?? []))} cm 1 w [] 0 d ${path} ${path.endsWith('l') ? 'S' : paint} Q`;
}

/** Marks each run of text. `draw` works in a space in which the run starts at the origin and lies along the x axis. */
export function markup(draw: (length: number, height: number) => string): (subject: Subject) => string {
  return ({ document, annotation, box: [left, bottom, right, top] }) => {
    const given = pointsIn(document, annotation.get('QuadPoints'));
    const points = given.length >= 4 ? given : pointsIn(document, [left, top, right, top, left, bottom, right, bottom]);
    const runs = Array.from({ length: points.length >> 2 }, (_, at) => {
      const [one, two, three, four] = points.slice(4 * at, 4 * at + 4) as [Point, Point, Point, Point];
      const [cos, sin] = directionOf([one, two]);
      const rise = (four[1] - one[1]) * cos - (four[0] - one[0]) * sin;
      // The standard starts at the bottom left, and Acrobat, like most producers, at the top left.
      const isFirst = (three[0] - four[0]) * cos + (three[1] - four[1]) * sin < 0;
      const origin = rise > 0 ? one : isFirst ? three : four;
      const length = Math.hypot(two[0] - one[0], two[1] - one[1]);
      return `q ${operands(cos, sin, -sin, cos, ...origin)} cm ${draw(length, Math.abs(rise))} Q`;
    });
    return runs.join('\n');
  };
}

const MOST_WAVES = 400;

export function squiggle(length: number): string {
  const count = Math.min(Math.ceil(length / 2) || 1, MOST_WAVES);
  const points = Array.from({ length: count + 1 }, (_, at): Point => [(at * length) / count, at % 2 ? 2.5 : 0.5]);
  return `1 w ${polyline(points)} S`;
}

import * as harfbuzz from 'harfbuzzjs';
import { discard } from '../../bytes.ts';
import { JobError } from '../../errors.ts';
import { EM, type Outline } from './cluster.ts';
import { unusableFont } from './font-file.ts';
import type { InstalledFont } from './typeface.ts';

const POSTSCRIPT_NAME = 6;
const REGULAR = 400;

export interface ShapedGlyph {
  /** Undefined where the font has no glyph. */
  outline: Outline | undefined;
  /** The index in the line of its cluster's first character. */
  cluster: number;
  advance: number;
  x: number;
  y: number;
}

interface Span {
  start: number;
  end: number;
  rightToLeft: boolean;
}

/** One font, as HarfBuzz reads it. */
export class Face {
  readonly name: string;
  readonly #font: harfbuzz.Font;
  readonly #scale: number;
  readonly #characters: Set<number>;
  readonly #buffer = new harfbuzz.Buffer();
  readonly #outlines = new Map<number, Outline>();

  /** `file` has passed `checkTables`. A variable font keeps its own weight, unless it is given one. */
  constructor(file: Buffer | harfbuzz.Blob, index = 0, weight?: number) {
    const face = new harfbuzz.Face(file instanceof harfbuzz.Blob ? file : new harfbuzz.Blob(file), index);
    this.#font = new harfbuzz.Font(face);
    if (weight) this.#font.setVariations([new harfbuzz.Variation('wght', weight)]);
    this.#scale = EM / face.upem;
    this.#characters = new Set(face.collectUnicodes());
    this.name =
      face
        .getName(POSTSCRIPT_NAME, 'en')
        .replace(/[^\w-]/g, '')
        .slice(0, 56) || 'Font';
    if (this.#characters.size === 0) throw unusableFont('it maps no Unicode characters');
    if (!this.#drawsAnything()) throw unusableFont('its outlines are damaged');
  }

  has(character: string): boolean {
    return this.#characters.has(character.codePointAt(0) ?? 0);
  }

  /** The glyphs of one span of `line`, from left to right. The rest of the line is context, for letters that join. */
  shape(line: string, { start, end, rightToLeft }: Span, language = 'und'): ShapedGlyph[] {
    const buffer = this.#buffer;
    buffer.reset();
    buffer.addText(line, start, end - start);
    buffer.setFlags(harfbuzz.BufferFlag.REMOVE_DEFAULT_IGNORABLES);
    buffer.setDirection(rightToLeft ? harfbuzz.Direction.RTL : harfbuzz.Direction.LTR);
    buffer.setLanguage(language);
    buffer.guessSegmentProperties();
    harfbuzz.shape(this.#font, buffer);
    const positions = buffer.getGlyphPositions();
    return buffer.getGlyphInfos().map(({ codepoint: glyph, cluster }, index) => ({
      outline: glyph === 0 ? undefined : this.#outline(glyph),
      cluster,
      advance: this.#scaled(positions[index]?.xAdvance),
      x: this.#scaled(positions[index]?.xOffset),
      y: this.#scaled(positions[index]?.yOffset),
    }));
  }

  #scaled(length = 0): number {
    return Math.round(length * this.#scale);
  }

  #drawsAnything(): boolean {
    for (const character of this.#characters) {
      if (this.#font.glyphToPath(this.#font.nominalGlyph(character) ?? 0)) return true;
    }
    return false;
  }

  #outline(glyph: number): Outline {
    let outline = this.#outlines.get(glyph);
    if (!outline) {
      const steps = cubicSteps(this.#font.glyphToJson(glyph));
      for (const step of steps) step.points = step.points.map((length) => this.#scaled(length));
      const points = steps.flatMap((step) => step.points);
      const [xs, ys] = [points.filter((_, at) => at % 2 === 0), points.filter((_, at) => at % 2 === 1)];
      outline = {
        id: `${this.#font.ptr}:${glyph}`,
        width: this.#scaled(this.#font.glyphHAdvance(glyph)),
        box: [Math.min(0, ...xs), Math.min(0, ...ys), Math.max(0, ...xs), Math.max(0, ...ys)],
        steps,
      };
      this.#outlines.set(glyph, outline);
    }
    return outline;
  }
}

const installedFiles = new WeakMap<InstalledFont['file'], harfbuzz.Blob>();
const installedFaces = new WeakMap<InstalledFont, Face | undefined>();

/** Loads it once a thread, and a collection once for all its faces. Gives nothing if it proves to be damaged. */
export function installedFace(font: InstalledFont): Face | undefined {
  if (installedFaces.has(font)) return installedFaces.get(font);
  const file = installedFiles.get(font.file) ?? blobOf(font.file.read());
  installedFiles.set(font.file, file);
  try {
    installedFaces.set(font, new Face(file, font.index, REGULAR));
  } catch (error) {
    if (!(error instanceof JobError)) throw error;
    installedFaces.set(font, undefined);
  }
  return installedFaces.get(font);
}

/** HarfBuzz has its own copy, so the bytes need not wait for the collector. */
function blobOf(bytes: Buffer): harfbuzz.Blob {
  const blob = new harfbuzz.Blob(bytes);
  discard(bytes);
  return blob;
}

/** A quadratic curve is the cubic whose controls lie two thirds of the way from each end to its own. */
function cubicSteps(path: harfbuzz.SvgPathCommand[]): Outline['steps'] {
  const steps: Outline['steps'] = [];
  for (const { type, values } of path) {
    if (type === 'M') steps.push({ kind: 'move', points: values });
    else if (type === 'L') steps.push({ kind: 'line', points: values });
    else if (type === 'C') steps.push({ kind: 'curve', points: values });
    else if (type === 'Q') {
      const end = values.slice(2);
      const ends = [...(steps.at(-1)?.points.slice(-2) ?? [0, 0]), ...end];
      const controls = ends.map((length, at) => (length + 2 * (values[at % 2] ?? 0)) / 3);
      steps.push({ kind: 'curve', points: [...controls, ...end] });
    }
  }
  return steps;
}

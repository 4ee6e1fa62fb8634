import { JobError } from '../../errors.ts';
import type { Document } from '../document/document.ts';
import { dict, type Ref } from '../syntax/objects.ts';
import { serialize } from '../syntax/serialize.ts';
import { type Cluster, EM, inkOf } from './cluster.ts';
import { embedFont, hexCode } from './embed.ts';
import type { Typeface } from './typeface.ts';
import { wrapText } from './wrap.ts';

export interface Line {
  width: number;
  /** All its ink lies within these distances above and below the baseline. */
  ascent: number;
  descent: number;
  /** `BT … ET`, starting at the origin. */
  content: string;
}

const MOST_GLYPHS = 65_534;

/** Sets text for one document, in one font that holds only the glyphs that were used. */
export class Typesetter {
  /** The /Font resource dictionary for the lines. It is complete after `finish`. */
  readonly fonts: Ref;
  /** The one font in it. */
  readonly font: Ref;
  readonly #document: Document;
  readonly #typeface: Typeface;
  readonly #name: string;
  readonly #shaped = new Map<string, Cluster[]>();
  readonly #lines = new Map<string, Line>();
  readonly #codes = new Map<string, string>();
  readonly #glyphs: Cluster[] = [];

  /** `name` is the font's among the resources. */
  constructor(document: Document, typeface: Typeface, name = 'ChanceryText') {
    this.#document = document;
    this.#typeface = typeface;
    this.#name = name;
    this.font = document.add(null);
    this.fonts = document.add(dict({ [name]: this.font }));
  }

  /** Line ends and tabs become spaces. */
  line(text: string, size: number): Line {
    const key = `${size} ${text}`;
    const line = this.#lines.get(key) ?? this.#set(text, size);
    this.#lines.set(key, line);
    return line;
  }

  /** Unlike `line`, this adds nothing to the font. */
  width(text: string, size: number): number {
    return (this.#shape(text).reduce((sum, { advance }) => sum + advance, 0) * size) / EM;
  }

  wrap(text: string, size: number, width: number): string[] {
    return wrapText(text, width, (piece) => this.width(piece, size));
  }

  finish(): void {
    if (this.#glyphs.length === 0) return;
    this.#document.set(this.font, embedFont(this.#document, this.#typeface.name, this.#glyphs));
  }

  #set(text: string, size: number): Line {
    const clusters = this.#shape(text);
    const [, bottom, , top] = inkOf(clusters);
    const shown = clusters.map((cluster) => {
      const kerning = cluster.width - cluster.advance;
      return kerning === 0 ? this.#code(cluster) : `${this.#code(cluster)}>${kerning}<`;
    });
    return {
      width: this.width(text, size),
      ascent: (top * size) / EM,
      descent: (-bottom * size) / EM,
      content: shown.length === 0 ? 'BT ET' : `BT /${this.#name} ${serialize(size)} Tf [<${shown.join('')}>] TJ ET`,
    };
  }

  #shape(text: string): Cluster[] {
    let clusters = this.#shaped.get(text);
    if (!clusters) {
      clusters = this.#typeface.shape(text);
      this.#shaped.set(text, clusters);
    }
    return clusters;
  }

  /** A shape that stands for two texts gets two codes, so that ToUnicode can always say which. */
  #code(cluster: Cluster): string {
    let key = `${cluster.text} ${cluster.width}`;
    for (const { outline, x, y } of cluster.parts) key += ` ${outline.id} ${x} ${y}`;
    let code = this.#codes.get(key);
    if (!code) {
      if (this.#glyphs.length === MOST_GLYPHS) {
        throw new JobError('limit_exceeded', 'The text needs more glyphs than one font can hold. Shorten it.');
      }
      code = hexCode(this.#glyphs.push(cluster));
      this.#codes.set(key, code);
    }
    return code;
  }
}

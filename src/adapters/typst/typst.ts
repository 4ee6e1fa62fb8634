import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { NodeCompiler } from '@myriaddreamin/typst-ts-node-compiler';
import { invalid, messageOf } from '../../core/errors.ts';
import { type Block, type Direction, textIn } from '../../core/letters/markdown/tree.ts';
import { noGlyphFor } from '../../core/pdf/text/scripts.ts';
import type { MachineFonts } from '../fonts/machine.ts';
import { type FontSet, familiesFor, fontSetOf } from './fonts.ts';

export interface Page {
  blocks: Block[];
  title: string;
  paper: 'a4' | 'letter';
  /** As #1f3a5f. */
  colour: string;
  /** A BCP 47 tag. */
  language: string;
  direction: Direction;
  /** The size of each image, in points. */
  images: { width: number; height: number }[];
  time: number;
}

const require = createRequire(import.meta.url);
const PROGRAM = require.resolve('#assets/letter.typ');
/** Typst reads files only under its root. This one is a file, so nothing on a disk can be under it. */
const ROOT = PROGRAM;
const [MAIN, DATA] = [join(ROOT, 'main.typ'), join(ROOT, 'letter.json')];
/** Typst forgets a layout that no letter has used for a few sweeps, of all threads. A sweep reads its whole cache. */
const [LETTERS_A_SWEEP, SWEEPS_SURVIVED] = [4, 2];
/** The layout of a letter with more bytes than this is too large to remember. */
const LONG_LETTER = 32_000;

/** Typst with one set of fonts. Making one takes as long as many letters do. */
export class Typst {
  readonly #compiler: NodeCompiler;
  readonly #fonts: Omit<FontSet, 'files'>;
  readonly #machine: MachineFonts;
  #version: string | undefined;
  #letters = 0;

  /** Characters that `fonts` lack come from the built-in font, and then from the machine's. */
  constructor(fonts: Uint8Array[], machine: MachineFonts) {
    const { files, ...set } = fontSetOf(fonts);
    const library = require('@myriaddreamin/typst-ts-node-compiler') as { NodeCompiler: typeof NodeCompiler };
    this.#fonts = set;
    this.#machine = machine;
    // It looks in the platform's folders whether it is asked to or not.
    const fontArgs = [{ fontBlobs: files }, { fontPaths: machine.folders ?? [] }];
    this.#compiler = library.NodeCompiler.create({ workspace: ROOT, fontArgs });
    this.#compiler.addSource(MAIN, readFileSync(PROGRAM, 'utf8'));
  }

  get version(): string {
    const asking = { mainFileContent: '#metadata(str(sys.version))' };
    this.#version ??= String(this.#compiler.query(asking, { selector: 'metadata', field: 'value' })[0]);
    return this.#version;
  }

  /** Gives a PDF/UA-1 file, with a stand-in for each image: the first is one pixel wide, the second two, and so on. */
  typeset({ blocks, title, time, language: tag, ...page }: Page): Buffer {
    const { families, hasBold, hasItalic } = this.#fonts;
    // Left to itself, Typst would take any font of the machine, whatever its style, its licence and our settings.
    const installed = familiesFor(textIn(blocks), this.#fonts, (letters) => {
      const [best] = this.#machine.having(letters, tag);
      return best;
    });
    const fonts = [...families, ...installed];
    const [language, ...subtags] = tag.split('-');
    const region = subtags.find((subtag) => /^[a-z]{2}$/i.test(subtag)) ?? null;
    const setting = { ...page, language, region, fonts, 'has-bold': hasBold, 'has-italic': hasItalic };
    const data = Buffer.from(JSON.stringify({ setting, title, blocks }));
    this.#compiler.mapShadow(DATA, data);
    try {
      // In one call, since a compiled document would hold its memory until the collector came to it.
      const options = { pdfStandard: 'ua-1', creationTimestamp: Math.floor(time / 1000) };
      return this.#compiler.pdf({ mainFilePath: MAIN }, options);
    } catch (error) {
      throw explained(error);
    } finally {
      data.fill(0);
      this.#compiler.unmapShadow(DATA);
      if (data.length > LONG_LETTER) this.forget();
      else if (++this.#letters % LETTERS_A_SWEEP === 0) this.#compiler.evictCache(SWEEPS_SURVIVED);
    }
  }

  /** Drops all that Typst remembers of letters. */
  forget(): void {
    this.#compiler.evictCache(0);
  }
}

/** Typst's faults come as one message, in which Rust has quoted each one, and within that the text. */
function explained(error: unknown): Error {
  const [, fault] = /message: "((?:[^"\\]|\\.)*)"/.exec(messageOf(error)) ?? [];
  if (fault === undefined) return error instanceof Error ? error : new Error(String(error));
  const reason = unquoted(fault);
  // Only PDF/UA makes this an error. Otherwise Typst would draw an empty box.
  const [, cluster] = /the text `"(.+)"` could not be displayed/.exec(reason) ?? [];
  if (cluster === undefined)
    return invalid(`The letter cannot be laid out (${reason}). Simplify it.`, { cause: error });
  const characters = unquoted(cluster);
  return noGlyphFor(/[^\p{Script=Latin}\p{ASCII}]/u.exec(characters)?.[0] ?? [...characters][0] ?? '');
}

const unquoted = (text: string): string =>
  text.replace(/\\(?:u\{(\w+)\}|(.))/g, (_, code?: string, plain = '') =>
    code ? String.fromCodePoint(Number.parseInt(code, 16)) : plain,
  );

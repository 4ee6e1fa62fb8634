import type { Token } from 'markdown-it';
import { invalid } from '../../errors.ts';
import type { LetterOutline } from '../letter.ts';
import type { Placeholder } from '../placeholders.ts';
import type { Scope } from '../scope.ts';
import { treeOf } from './blocks.ts';
import { type Extent, measure } from './limits.ts';
import { expand, type Part, partsOf } from './sections.ts';
import { markSource } from './source.ts';
import { parseMarkdown } from './syntax.ts';
import { imageName } from './targets.ts';
import type { Direction, LetterTree } from './tree.ts';

/** Letters whose lists are of equal lengths share one parse. This many short ones are kept. */
const KEPT = { parses: 16, length: 16_000 };

/** A letter that is read once, and filled any number of times. */
export class MarkdownLetter {
  readonly placeholders: Placeholder[];
  readonly #parts: Part[];
  readonly #parses = new Map<string, Token[]>();

  constructor(bytes: Buffer) {
    const source = markSource(bytes);
    this.placeholders = source.placeholders;
    this.#parts = partsOf(source);
  }

  /** Its images are those that it shows when each section is printed. */
  outline(): LetterOutline {
    const everything = { text: () => '', repeat: () => [everything] };
    const tokens = parseMarkdown(expand(this.#parts, everything).markdown).flatMap(({ children }) => children ?? []);
    const names = tokens.flatMap((token) => (token.type === 'image' ? imageName(String(token.attrGet('src'))) : []));
    return { placeholders: this.placeholders, images: [...new Set(names)] };
  }

  fill(scope: Scope, direction?: Direction): LetterTree & Extent {
    const { markdown, values } = expand(this.#parts, scope);
    const tokens = this.#parses.get(markdown) ?? parseMarkdown(markdown);
    if (this.#parses.size < KEPT.parses && markdown.length < KEPT.length) this.#parses.set(markdown, tokens);
    const tree = treeOf(tokens, values, direction);
    if (tree.blocks.length === 0) throw invalid('The letter has nothing to print. Check its file and its fields.');
    return { ...tree, ...measure(tree.blocks) };
  }
}

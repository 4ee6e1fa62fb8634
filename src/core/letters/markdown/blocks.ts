import type { Token } from 'markdown-it';
import { invalid } from '../../errors.ts';
import { isRightToLeft, mayReorder } from '../../pdf/text/direction.ts';
import { type Filling, inlinesOf, wordsOf } from './inlines.ts';
import { VALUES } from './marks.ts';
import { type Block, type Direction, type Inline, type LetterTree, textOf } from './tree.ts';

/** A token with those between it and its closing one. */
interface Branch {
  token: Token;
  branches: Branch[];
}

/** Without a `direction`, the letter's first word decides it. */
export function treeOf(tokens: Token[], values: string[], given: Direction | undefined): LetterTree {
  const branches = branchesOf(tokens);
  const direction = given ?? directionOf(branches.map(ownWords).join(' ')) ?? 'ltr';
  const builder = new Builder(values);
  const blocks = branches.flatMap((branch) => {
    const words = ownWords(branch);
    // In a letter of two languages, a block that has no word of the main direction runs the other way.
    const hasMain = direction === 'rtl' ? mayReorder(words) : /\p{Script=Latin}/u.test(words);
    const own = (hasMain ? undefined : directionOf(words)) ?? direction;
    builder.isBidirectional = own === 'rtl' || mayReorder(words);
    return builder.blocksOf(branch).map((block) => (own === direction ? block : { ...block, direction: own }));
  });
  while (blocks.at(-1)?.type === 'pagebreak') blocks.pop();
  return { blocks, images: builder.images, direction };
}

function branchesOf(tokens: Token[]): Branch[] {
  const root: Branch[] = [];
  const open = [root];
  for (const token of tokens) {
    const branch = { token, branches: [] };
    if (token.nesting === -1) open.pop();
    else open.at(-1)?.push(branch);
    if (token.nesting === 1) open.push(branch.branches);
  }
  return root;
}

/** What the author wrote, without any value. */
function ownWords({ token, branches }: Branch): string {
  const texts = token.children?.filter(({ type }) => type === 'text').map(({ content }) => content);
  return texts ? texts.join(' ').replace(VALUES, '') : branches.map(ownWords).join(' ');
}

function directionOf(words: string): Direction | undefined {
  const [letter] = /\p{L}/u.exec(words) ?? [];
  return letter === undefined ? undefined : isRightToLeft(letter) ? 'rtl' : 'ltr';
}

class Builder implements Filling {
  readonly values: string[];
  readonly images: string[] = [];
  isBidirectional = false;
  /** The written levels of the headings that the next one may stand under. */
  #sizes: number[] = [];

  constructor(values: string[]) {
    this.values = values;
  }

  /** Gives none for a block that its values left empty. */
  blocksOf(branch: Branch): Block[] {
    const { token, branches } = branch;
    switch (token.type) {
      case 'paragraph_open': {
        const content = this.#contentOf(branch);
        return content.length > 0 ? [{ type: 'paragraph', content }] : [];
      }
      case 'heading_open':
        return this.#heading(Number(token.tag.slice(1)), this.#contentOf(branch));
      case 'bullet_list_open':
      case 'ordered_list_open':
        return this.#list(branch);
      case 'blockquote_open': {
        const blocks = branches.flatMap((inner) => this.blocksOf(inner));
        return blocks.length > 0 ? [{ type: 'quote', blocks }] : [];
      }
      case 'table_open':
        return this.#table(branches.flatMap((group) => group.branches));
      case 'fence':
      case 'code_block':
        return [{ type: 'code', content: wordsOf(token.content.replaceAll('\t', '    ').trimEnd(), this) }];
      case 'pagebreak':
        if (token.level > 0) throw invalid('A page break cannot stand in a list or a quote. Start its line with it.');
        return [{ type: 'pagebreak' }];
      default:
        return token.type === 'hr' ? [{ type: 'rule' }] : [];
    }
  }

  #contentOf({ branches: [inline] }: Branch): Inline[] {
    return inlinesOf(inline?.token.children ?? [], this);
  }

  #heading(size: number, content: Inline[]): Block[] {
    if (textOf(content).trim() === '') return content.length > 0 ? [{ type: 'paragraph', content }] : [];
    this.#sizes = [...this.#sizes.filter((above) => above < size), size];
    return [{ type: 'heading', level: this.#sizes.length, size, content }];
  }

  #list({ token, branches }: Branch): Block[] {
    const items = branches
      .map((item) => item.branches.flatMap((inner) => this.blocksOf(inner)))
      .filter((blocks) => blocks.length > 0);
    const start = token.tag === 'ol' ? Number(token.attrGet('start') ?? 1) : null;
    const isTight = branches.some((item) => item.branches.some((inner) => inner.token.hidden));
    return items.length > 0 ? [{ type: 'list', start, isTight, items }] : [];
  }

  #table(written: Branch[]): Block[] {
    const align = (written[0]?.branches ?? []).map(
      ({ token }) => /left|center|right/.exec(String(token.attrGet('style')))?.[0] ?? 'start',
    );
    const [first = [], ...rows] = written.map((row) => row.branches.map((cell) => this.#contentOf(cell)));
    const header = first.some((cell) => cell.length > 0) ? first : null;
    return header || rows.length > 0 ? [{ type: 'table', align, header, rows }] : [];
  }
}

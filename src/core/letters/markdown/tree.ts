// A letter with its values filled in, as plain data. assets/letter.typ draws it.

/** A string is always text, and a line feed in it breaks the line. */
export type Inline =
  | string
  | { type: 'strong' | 'emphasis' | 'strike' | 'code'; content: Inline[] }
  | { type: 'link'; target: string; content: Inline[] }
  | Picture
  /** Where a word that is too long for its line may break. */
  | { type: 'joint' }
  /** Characters that only steer the direction of text. */
  | { type: 'control'; text: string };

export interface Picture {
  type: 'image';
  /** Its index among the letter's images. */
  image: number;
  alt: string;
  /** In points, or as a share of the line. */
  width?: { points: number } | { share: number } | undefined;
}

export type Direction = 'ltr' | 'rtl';

export type Block = { direction?: Direction } & (
  | { type: 'paragraph' | 'code'; content: Inline[] }
  /** `size` is the level as it was written. `level` skips none, as PDF/UA-1 demands (ISO 14289-1 §7.4.2). */
  | { type: 'heading'; level: number; size: number; content: Inline[] }
  | { type: 'list'; start: number | null; isTight: boolean; items: Block[][] }
  | { type: 'quote'; blocks: Block[] }
  | { type: 'table'; align: string[]; header: Inline[][] | null; rows: Inline[][][] }
  | { type: 'rule' }
  | { type: 'pagebreak' }
);

export interface LetterTree {
  blocks: Block[];
  /** The names of the images that it shows. */
  images: string[];
  direction: Direction;
}

export const textOf = (content: Inline[]): string =>
  content.map((node) => (typeof node === 'string' ? node : 'content' in node ? textOf(node.content) : '')).join('');

/** All the text that is drawn, a line for each paragraph or cell. */
export function textIn(blocks: Block[]): string {
  const lines = blocks.flatMap((block) => {
    if (block.type === 'list') return block.items.map(textIn);
    if (block.type === 'quote') return textIn(block.blocks);
    if (block.type === 'table') return [block.header ?? [], ...block.rows].flat().map(textOf);
    return 'content' in block ? textOf(block.content) : [];
  });
  return lines.join('\n');
}

import type { Token } from 'markdown-it';
import { isolated, mayReorder } from '../../pdf/text/direction.ts';
import { filledIn } from './marks.ts';
import { imageName, imageWidth, linkTarget } from './targets.ts';
import { type Inline, type Picture, textOf } from './tree.ts';

export interface Filling {
  values: string[];
  /** The names of the images that have been met. */
  images: string[];
  /** Whether the words around a value may run from right to left. */
  isBidirectional: boolean;
}

type Span = Extract<Inline, { content: Inline[] }>;

const SPANS = { strong_open: 'strong', em_open: 'emphasis', s_open: 'strike' } as const;
const WIDTH = /^\{ ?width=([^{}]*)\}/;
/** Such a word could run off the page. Scripts that use no spaces break by their own rules. */
const LONG_WORD = /[!-~\u00a1-\u052f]{30,}/u;
const CONTROLS = /\p{Bidi_Control}+/u;
const SPECIAL = new RegExp(`(${LONG_WORD.source}|${CONTROLS.source})`, 'u');
const JOINT: Inline = { type: 'joint' };

export function inlinesOf(tokens: Token[], filling: Filling): Inline[] {
  const root: Inline[] = [];
  const open = [root];
  // A line whose values are all empty takes no room, as in an address.
  let [isLineEmpty, owed] = [true, [] as Inline[][]];
  function add(nodes: Inline[]): void {
    if (nodes.some((node) => typeof node !== 'string' || /[^ ]/.test(node))) {
      for (const content of owed) content.push('\n');
      [isLineEmpty, owed] = [false, []];
    }
    if (!isLineEmpty) for (const node of nodes) open.at(-1)?.push(node);
  }
  const spans: Span[] = [];

  for (const [index, token] of tokens.entries()) {
    const { type, content, nesting } = token;
    if (nesting === 1) {
      const span = spanOf(token);
      spans.push(span);
      open.push(span.content);
    } else if (nesting === -1) {
      open.pop();
      const span = spans.pop();
      if (!span?.content.length) continue;
      if (span.type === 'link') span.target = linkTarget(span.target, filling.values);
      open.at(-1)?.push(span);
    } else if (type === 'softbreak' || type === 'hardbreak') {
      if (!isLineEmpty || type === 'hardbreak') owed.push(open.at(-1) ?? root);
      isLineEmpty = true;
    } else if (type === 'br') {
      add(['\n']);
      // At the end of a line, it is that line's break.
      isLineEmpty = true;
    } else if (type === 'image') add([pictureOf(token, tokens[index + 1], filling)]);
    else if (type === 'code_inline') add([{ type: 'code', content: wordsOf(content, filling) }]);
    else add(wordsOf(tokens[index - 1]?.type === 'image' ? content.replace(WIDTH, '') : content, filling));
  }
  return root;
}

function spanOf(token: Token): Span {
  return token.type === 'link_open'
    ? { type: 'link', target: String(token.attrGet('href')), content: [] }
    : { type: SPANS[token.type as keyof typeof SPANS], content: [] };
}

export function wordsOf(marked: string, { values, isBidirectional }: Filling): Inline[] {
  const text = filledIn(marked, (number) => {
    const lines = (values[number] ?? '').normalize('NFC').split(/\r\n|[\n-\r\u0085\u2028\u2029]/);
    const mayDisturb = (line: string) => isBidirectional || mayReorder(line) || CONTROLS.test(line);
    return lines.map((line) => (line && mayDisturb(line) ? isolated(line) : line)).join('\n');
  });
  return text
    .replace(/[^\P{Cc}\n]/gu, ' ')
    .replaceAll('\ufeff', '')
    .replace(/\p{Cs}/gu, '\ufffd')
    .split(SPECIAL)
    .flatMap((piece, index) => {
      if (index % 2 === 0) return piece || [];
      return CONTROLS.test(piece) ? { type: 'control', text: piece } : jointed(piece);
    });
}

/** It breaks after punctuation if it can, as an address should. */
const jointed = (word: string): Inline[] =>
  (word.match(/.{1,20}$|.{1,19}[/.@&?_=-]|.{1,20}\p{M}*/gu) ?? []).flatMap((piece) => [JOINT, piece]).slice(1);

function pictureOf(token: Token, next: Token | undefined, filling: Filling): Picture {
  const name = imageName(String(token.attrGet('src')));
  if (!filling.images.includes(name)) filling.images.push(name);
  const described = (token.children ?? []).map(({ content, type }) => (type.endsWith('break') ? ' ' : content));
  const alt = textOf(wordsOf(described.join(''), filling)).trim();
  const width = next?.type === 'text' ? WIDTH.exec(next.content)?.[1] : undefined;
  return {
    type: 'image',
    image: filling.images.indexOf(name),
    alt,
    width: width === undefined ? width : imageWidth(width),
  };
}

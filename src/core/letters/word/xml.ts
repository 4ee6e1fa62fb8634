import { SaxesParser } from 'saxes';
import { invalid, JobError } from '../../errors.ts';

export interface Element {
  /** `w:p` for WordprocessingML under whatever prefix, and otherwise the local name. One of ours starts with `#`. */
  tag: string;
  /** As it is written, or empty if the element is not to be written. */
  name: string;
  attributes: Record<string, string>;
  children: Element[];
  /** Word's parts have no mixed content. */
  text: string;
  parent?: Element | undefined;
  /** All of it, if it is kept only as it is written. */
  xml?: string;
}

/** Transitional or strict (ECMA-376 Part 1, Annex A). */
const WORD = /\/wordprocessingml\/(2006\/)?main$/;
const DEEPEST = 200;

export const damaged = (options?: ErrorOptions): JobError =>
  invalid('The Word document is damaged. Open it in Word, and save it again as a .docx.', options);

export function element(tag: string, children: Element[] = [], attributes: Element['attributes'] = {}): Element {
  return setChildren({ tag, name: tag, attributes, children: [], text: '' }, children);
}

export function setChildren(parent: Element, children: Element[]): Element {
  for (const child of children) child.parent = parent;
  parent.children = children;
  return parent;
}

export const copyWith = (original: Element, children: Element[]): Element => setChildren({ ...original }, children);
export const childOf = (parent: Element | undefined, tag: string) => parent?.children.find((one) => one.tag === tag);
export const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

export function attribute({ attributes }: Element, local: string): string | undefined {
  for (const name in attributes) if (localName(name) === local) return attributes[name];
  return undefined;
}

/** In document order. It does not look inside an element that `isClosed`. */
export function descendants(root: Element, isClosed?: (one: Element) => boolean, found: Element[] = []): Element[] {
  for (const child of root.children) {
    found.push(child);
    if (!isClosed?.(child)) descendants(child, isClosed, found);
  }
  return found;
}

/** Puts in each descendant's place what `change` gives for it, from the leaves up. */
export function rewrite(root: Element, change: (one: Element) => Element | Element[]): void {
  if (root.children.length === 0) return;
  for (const child of root.children) rewrite(child, change);
  setChildren(root, root.children.flatMap(change));
}

/** A document type is dropped, and no entity of it is ever expanded. */
export function parseXml(bytes: Uint8Array): Element {
  const top = element('#document');
  const parser = new SaxesParser({ xmlns: true, position: false });
  let [current, depth] = [top, 0];
  parser.on('opentag', ({ name, prefix, local, uri, attributes: given }) => {
    const isWord = WORD.test(uri);
    if (++depth > DEEPEST || (prefix === 'w' && !isWord)) throw damaged();
    const attributes: Element['attributes'] = {};
    for (const { name, value } of Object.values(given)) attributes[name] = value;
    // What we add is written with this prefix.
    if (isWord && depth === 1) attributes['xmlns:w'] = uri;
    const child = { tag: isWord ? `w:${local}` : local, name, attributes, children: [], text: '', parent: current };
    current.children.push(child);
    current = child;
  });
  parser.on('closetag', () => {
    if (current.children.length > 0) current.text = '';
    current = current.parent ?? top;
    depth--;
  });
  const addText = (text: string) => {
    current.text += text;
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  try {
    // ECMA-376 Part 2 §8.1.4 allows UTF-8 and UTF-16, which starts with its mark.
    const encoding = { 255: 'utf-16le', 254: 'utf-16be' }[bytes[0] ?? 0] ?? 'utf-8';
    parser.write(new TextDecoder(encoding, { fatal: true }).decode(bytes)).close();
  } catch (error) {
    throw error instanceof JobError ? error : damaged({ cause: error });
  }
  return top.children[0] as Element;
}

export const escapeXml = (text: string): string => text.replace(/[<>&"\t\n\r]/g, (one) => `&#${one.charCodeAt(0)};`);

export function openingTag({ name, attributes }: Element): string {
  let tag = `<${name}`;
  for (const key in attributes) tag += ` ${key}="${escapeXml(attributes[key] ?? '')}"`;
  return `${tag}>`;
}

export const serialise = (root: Element): string =>
  root.xml ?? `${openingTag(root)}${escapeXml(root.text)}${root.children.map(serialise).join('')}</${root.name}>`;

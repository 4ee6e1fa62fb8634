import { type Dict, dict, type PdfValue } from '../../syntax/objects.ts';
import type { Element, Structure } from './elements.ts';
import type { Excerpt } from './excerpt.ts';

/** A structure element, and how it stands to the part. */
export class Tag {
  readonly source: Dict;
  readonly parent: Tag | undefined;
  /** Its child elements, and the content that the part has, already translated. */
  readonly kids: (Tag | PdfValue)[] = [];
  page: Dict | undefined;
  /** Whether some of it is in the part, and whether some is on other pages. */
  inside = false;
  outside = false;
  keepsEmptyKids = false;

  constructor(source: Dict, parent?: Tag) {
    this.source = source;
    this.parent = parent;
  }

  /** One with no content at all, such as an empty cell, shares the fate of a parent that is wholly inside. */
  get isKept(): boolean {
    return this.inside || (!this.outside && this.parent?.keepsEmptyKids === true);
  }
}

/** The root and the elements that the part keeps, parents first. Only those that have to do with the part are looked at. */
export function keptTags(excerpt: Excerpt, { root, elements, parents }: Structure): Tag[] {
  const { from } = excerpt;
  const pageByParentTree = new Map<Dict | undefined, Dict>();
  for (const { dict: page } of excerpt.pages) {
    const owners = from.list(parents.get(from.number(page.get('StructParents'))));
    for (const owner of owners) pageByParentTree.set(from.dict(owner) ?? page, page);
  }
  const nearChildren = pathsTo(elements.of([...excerpt.kept.keys(), ...pageByParentTree.keys()]));

  const pending: [Tag, Element][] = [[new Tag(root.source), root]];
  for (const [tag, element] of pending) {
    tag.page = from.dict(tag.source.get('Pg')) ?? pageByParentTree.get(tag.source);
    const { page } = tag;
    const near = [...(nearChildren.get(element) ?? [])];
    const hasFarChildren = near.filter(({ isEmpty }) => !isEmpty).length < element.filled;
    tag.outside = hasFarChildren || element.hasStrangers || (page !== undefined && !excerpt.kept.has(page));
    const kids = [...element.content, ...(hasFarChildren ? near : element.children)];
    for (const kid of kids.sort((a, b) => a.position - b.position)) {
      if ('kid' in kid) addContent(tag, contentOf(excerpt, kid.kid, page));
      else {
        const child = new Tag(kid.source, tag);
        tag.kids.push(child);
        pending.push([child, kid]);
      }
    }
    if (page && !tag.outside && tag.kids.length === 0) tag.inside = true;
  }

  const tags = pending.map(([tag]) => tag);
  for (const { parent, inside, outside } of tags.toReversed()) {
    if (parent && inside) parent.inside = true;
    if (parent && outside) parent.outside = true;
  }
  for (const tag of tags) tag.keepsEmptyKids = tag.isKept && !tag.outside;
  return tags.filter((tag) => tag.isKept);
}

/** By element, its children on the way from the root to any of `ends`. */
function pathsTo(ends: Element[]): Map<Element, Set<Element>> {
  const children = new Map<Element, Set<Element>>();
  for (let element of ends) {
    for (; element.parent && !children.get(element.parent)?.has(element); element = element.parent)
      children.set(element.parent, (children.get(element.parent) ?? new Set()).add(element));
  }
  return children;
}

function addContent(tag: Tag, content: PdfValue | undefined): void {
  if (content === undefined) tag.outside = true;
  else {
    tag.inside = true;
    tag.kids.push(content);
  }
}

/** Marked content or an object (ISO 32000-2 §14.7.5), if the part has it. */
function contentOf(excerpt: Excerpt, kid: PdfValue, ownPage: Dict | undefined): PdfValue | undefined {
  const { from } = excerpt;
  if (!(kid instanceof Map)) return typeof kid === 'number' && ownPage && excerpt.kept.has(ownPage) ? kid : undefined;
  const page = from.dict(kid.get('Pg')) ?? ownPage;
  const Pg = page && excerpt.kept.get(page)?.ref;
  if (kid.has('Obj')) {
    const Obj = excerpt.find(kid.get('Obj'));
    // An annotation knows its page. An XObject may be drawn on many.
    const on = excerpt.to.dict(Obj)?.get('P') ?? Pg;
    return Obj && on ? dict({ Type: 'OBJR', Obj, Pg: on }) : undefined;
  }
  const [MCID, Stm, StmOwn] = [
    from.number(kid.get('MCID')),
    excerpt.find(kid.get('Stm')),
    excerpt.find(kid.get('StmOwn')),
  ];
  if (!Pg || MCID === undefined || (kid.has('Stm') && !Stm)) return undefined;
  return dict({ Type: 'MCR', Pg, MCID, ...(Stm && { Stm }), ...(StmOwn && { StmOwn }) });
}

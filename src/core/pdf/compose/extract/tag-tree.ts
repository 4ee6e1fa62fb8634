import { type Dict, dict, type PdfValue } from '../../syntax/objects.ts';
import { listOnce } from '../graph.ts';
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

/** The root and the elements that the part keeps, parents first. `parents` is the source's parent tree. */
export function keptTags(excerpt: Excerpt, root: Dict, parents: Map<number | undefined, PdfValue>): Tag[] {
  const { from } = excerpt;
  const pageByParentTree = new Map<Dict | undefined, Dict>();
  for (const { dict: page } of excerpt.pages) {
    const owners = from.list(parents.get(from.number(page.get('StructParents'))));
    for (const owner of owners) pageByParentTree.set(from.dict(owner), page);
  }

  const tags = [new Tag(root)];
  const seen = new Set([root]);
  const list = listOnce(from);
  for (const tag of tags) {
    tag.page = from.dict(tag.source.get('Pg')) ?? pageByParentTree.get(tag.source);
    const { page } = tag;
    if (page && !excerpt.kept.has(page)) tag.outside = true;
    for (const value of list(tag.source.get('K'))) {
      const kid = from.resolve(value);
      if (!(kid instanceof Map && kid.has('S'))) addContent(tag, contentOf(excerpt, kid, page));
      else if (seen.has(kid)) tag.outside = true;
      else {
        const child = new Tag(kid, tag);
        seen.add(kid);
        tag.kids.push(child);
        tags.push(child);
      }
    }
    if (page && !tag.outside && tag.kids.length === 0) tag.inside = true;
  }

  for (const { parent, inside, outside } of tags.toReversed()) {
    if (parent && inside) parent.inside = true;
    if (parent && outside) parent.outside = true;
  }
  for (const tag of tags) tag.keepsEmptyKids = tag.isKept && !tag.outside;
  return tags.filter((tag) => tag.isKept);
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

import { malformed } from '../damage.ts';
import { dict, type Ref } from '../syntax/objects.ts';
import { Entries } from './entries.ts';

/** Puts a widget last in the reading order (ISO 14289-1 §7.18.4), and gives its /StructParent. */
export function tagWidget(root: Entries, widget: Ref, page: Ref, description: Buffer): number {
  const { document } = root;
  const [top, ...others] = root.list('K');
  const whole = others.length === 0 ? Entries.at(document, top) : undefined;
  const parent = whole && document.resolve(whole.get('S')) === 'Document' ? whole : root;
  const content = dict({ Type: 'OBJR', Obj: widget, Pg: page });
  const element = document.add(
    dict({ Type: 'StructElem', S: 'Form', P: parent.holder, Pg: page, Alt: description, K: content }),
  );
  parent.append('K', element);
  return addToParentTree(root, element);
}

/** ISO 32000-2 §14.7.5.4. The new key is the highest, so it belongs in the last leaf. */
function addToParentTree(root: Entries, element: Ref): number {
  const { document } = root;
  let leaf = root.enter('ParentTree');
  const below = new Map<number, Entries>();
  for (;;) {
    const last = Entries.at(document, leaf.list('Kids').at(-1));
    if (!last) break;
    if (below.has(last.holder.number)) throw malformed('its structure tree has a loop');
    below.set(last.holder.number, last);
    leaf = last;
  }
  const highest = document.number(leaf.list('Nums').at(-2)) ?? -1;
  const key = Math.max(highest + 1, document.number(root.get('ParentTreeNextKey')) ?? 0);
  leaf.append('Nums', key, element);
  for (const node of below.values()) node.set('Limits', [node.list('Limits')[0] ?? key, key]);
  root.set('ParentTreeNextKey', key + 1);
  return key;
}

import type { Document } from '../../document/document.ts';
import type { Dict } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';
import { setUnlessEmpty } from '../graph.ts';
import { type Named, namesIn, nameTree } from '../trees.ts';
import { type Input, NAME_TREES } from './input.ts';
import { Namespace, type Renamer } from './namespace.ts';

/** The name tree and the older Dests dictionary share one namespace, since viewers look a name up in both. */
export function mergeDestinations(result: Document, inputs: Input[]): void {
  const older: Dict = new Map();
  mergeTree(result, inputs, 'Dests', (input, renamer) => {
    for (const [name, value] of result.dict(input.catalog.get('Dests')) ?? []) older.set(renamer.name(name), value);
    for (const entries of input.dicts) {
      if (entries.has('Dest')) retarget(result, input, entries, 'Dest', renamer);
      if (result.resolve(entries.get('S')) === 'GoTo') retarget(result, input, entries, 'D', renamer);
    }
  });
  if (older.size > 0) result.catalog.set('Dests', result.add(older));
}

export function mergeAttachments(result: Document, inputs: Input[]): void {
  mergeTree(result, inputs, 'EmbeddedFiles', ({ dicts }, renamer) => {
    const actions = dicts.filter((entries) => entries.get('S') === 'GoToE' && !entries.has('F'));
    for (const target of new Set(actions.map((action) => result.dict(action.get('T'))))) {
      if (target?.has('N')) target.set('N', renamer.value(result.resolve(target.get('N'))));
    }
  });
  const associated = inputs.flatMap(({ catalog }) => result.list(catalog.get('AF')));
  setUnlessEmpty(result.catalog, 'AF', associated);
}

/** The scripts whose functions fields call, and the templates and other objects that scripts use. */
export function mergeNamedObjects(result: Document, inputs: Input[]): void {
  for (const key of inputs.some(({ catalog }) => catalog.has('Names')) ? NAME_TREES : [])
    mergeTree(result, inputs, key);
}

function mergeTree(result: Document, inputs: Input[], key: string, follow?: (input: Input, by: Renamer) => void): void {
  const namespace = new Namespace();
  const entries = inputs.flatMap((input) => {
    const own = namesIn(result, result.dict(input.catalog.get('Names'))?.get(key));
    const renamer = namespace.next(own.map(([name]) => textOf(name) ?? ''));
    follow?.(input, renamer);
    return own.map(([name, value]): Named => [renamer.string(name), value]);
  });
  const tree = nameTree(entries);
  if (tree)
    result.catalog.set('Names', (result.dict(result.catalog.get('Names')) ?? new Map()).set(key, result.add(tree)));
}

function retarget(result: Document, { pages }: Input, holder: Dict, key: string, renamer: Renamer): void {
  const destination = result.resolve(holder.get(key));
  if (typeof destination === 'string' || Buffer.isBuffer(destination)) holder.set(key, renamer.value(destination));
  // Only a link to another file may give its page by number, but viewers accept that in any link.
  else if (Array.isArray(destination) && typeof destination[0] === 'number') {
    destination[0] = pages[destination[0]]?.ref ?? null;
  }
}

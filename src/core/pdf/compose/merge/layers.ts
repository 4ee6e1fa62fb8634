import type { Document } from '../../document/document.ts';
import { type Dict, dict, type PdfValue } from '../../syntax/objects.ts';
import { picked, setUnlessEmpty } from '../graph.ts';
import type { Input } from './input.ts';
import { Namespace } from './namespace.ts';

/** One document's optional content (ISO 32000-2 §8.11.4), under one of its configurations. */
interface Layers {
  groups: PdfValue[];
  configuration: Dict;
}

const LISTS = ['Order', 'RBGroups', 'Locked', 'AS'];

export function mergeLayers(result: Document, inputs: Input[]): void {
  const all = inputs.flatMap(({ catalog }) => result.dict(catalog.get('OCProperties')) ?? []);
  const [first] = all;
  if (all.length <= 1) {
    setUnlessEmpty(result.catalog, 'OCProperties', first);
    return;
  }
  const defaults = all.map((properties) => ({
    groups: result.list(properties.get('OCGs')),
    configuration: result.dict(properties.get('D')) ?? new Map(),
    alternatives: result.dicts(properties.get('Configs')),
  }));
  const main = combined(result, defaults, result.dict(first?.get('D')));
  // PDF/A wants each configuration's name to be unique (ISO 19005-2 §6.9).
  const names = new Namespace();
  const alternatives = defaults.flatMap(({ groups, alternatives }, index) => {
    const renamer = names.next();
    if (index === 0) renamer.value(result.resolve(main.get('Name')));
    return alternatives.map((configuration) => {
      const alternative = combined(
        result,
        defaults.with(index, { groups, configuration, alternatives }),
        configuration,
      );
      return alternative.set('Name', renamer.value(result.resolve(configuration.get('Name'))));
    });
  });
  const properties = dict({ OCGs: defaults.flatMap(({ groups }) => groups), D: main });
  setUnlessEmpty(properties, 'Configs', alternatives);
  result.catalog.set('OCProperties', properties);
}

function combined(result: Document, all: Layers[], named: Dict | undefined): Dict {
  const entries = picked(named, ['Name', 'Creator', 'ListMode']);
  const joined = (read: (layers: Layers) => PdfValue[]) => all.flatMap(read);
  for (const key of LISTS)
    setUnlessEmpty(
      entries,
      key,
      joined(({ configuration }) => result.list(configuration.get(key))),
    );
  setUnlessEmpty(
    entries,
    'OFF',
    joined((layers) => hidden(result, layers)),
  );
  if (all.some(({ configuration }) => configuration.has('Intent'))) {
    entries.set('Intent', [
      ...new Set(joined(({ configuration }) => result.list(configuration.get('Intent') ?? 'View'))),
    ]);
  }
  return entries;
}

/** The base state would apply to every document's groups, so it is spelled out for this one's. */
function hidden(result: Document, { groups, configuration }: Layers): PdfValue[] {
  if (result.resolve(configuration.get('BaseState')) !== 'OFF') return result.list(configuration.get('OFF'));
  const shown = new Set<Dict | undefined>(result.dicts(configuration.get('ON')));
  return groups.filter((group) => !shown.has(result.dict(group)));
}

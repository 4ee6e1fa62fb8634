import type { Document } from '../../document/document.ts';
import { Lexer } from '../../syntax/lexer.ts';
import type { Dict, Ref } from '../../syntax/objects.ts';
import { appearancesOf } from '../graph.ts';
import type { Input } from './input.ts';
import type { Namespace } from './namespace.ts';

const NAME = /\/[^\s/<>[\]()%]+/g;

/** Adds a form's default resources (DR) to the merged ones. Its fonts are renamed where they clash, also in each DA. */
export function mergeDefaultResources(
  result: Document,
  { dicts }: Input,
  form: Dict,
  merged: { resources: Map<string, Dict>; fonts: Namespace },
): void {
  const own = result.dict(form.get('DR'));
  const fonts: Dict = result.dict(own?.get('Font')) ?? new Map();
  const renamer = merged.fonts.next(fonts.keys());
  if (!own) return;
  for (const [category, value] of own) {
    for (const [name, resource] of result.dict(value) ?? []) {
      const entries: Dict = merged.resources.get(category) ?? new Map();
      const key = category === 'Font' ? renamer.name(name) : name;
      if (!entries.has(key)) merged.resources.set(category, entries.set(key, resource));
    }
  }
  if ([...fonts.keys()].every((name) => !renamer.suffixFor(name))) return;

  const renameFont = (token: string) => {
    const name = new Lexer(Buffer.from(token, 'latin1')).name();
    return fonts.has(name) ? token + renamer.suffixFor(name) : token;
  };
  const copies = new Map<Dict, Ref>();
  const withFontsRenamed = (resources: Dict) => {
    const known = copies.get(resources);
    if (known) return known;
    const named = [...(result.dict(resources.get('Font')) ?? [])];
    const renamed = named.map(([name, font]) => [fonts.has(name) ? renamer.name(name) : name, font] as const);
    const copy = result.add(new Map(resources).set('Font', new Map(renamed)));
    copies.set(resources, copy);
    return copy;
  };
  const unrenamed = result.add(own);
  for (const entries of dicts) {
    const style = result.resolve(entries.get('DA'));
    if (Buffer.isBuffer(style))
      entries.set('DA', Buffer.from(style.toString('latin1').replace(NAME, renameFont), 'latin1'));
    // LibreOffice gives each field resources of its own, in which some viewers look the font up.
    const resources = entries !== form && result.dict(entries.get('DR'));
    if (resources) entries.set('DR', withFontsRenamed(resources));
    if (!entries.has('AP')) continue;
    // Viewers draw an appearance that has no resources with the form's.
    for (const { dict } of appearancesOf(result, entries)) if (!dict.has('Resources')) dict.set('Resources', unrenamed);
  }
}

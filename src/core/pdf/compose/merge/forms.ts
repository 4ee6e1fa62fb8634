import type { Document } from '../../document/document.ts';
import { removeCalculations } from '../../forms/calculate.ts';
import { type Dict, dict, type PdfValue } from '../../syntax/objects.ts';
import { textOf, textString } from '../../syntax/text.ts';
import { listOnce, picked, reachable, setUnlessEmpty } from '../graph.ts';
import { mergeDefaultResources } from './form-resources.ts';
import type { Input } from './input.ts';
import { Namespace, type Renamer } from './namespace.ts';
import { Scripts, withClashingFunctions } from './scripts.ts';

/** Bit 1 of a reset or submit action's flags: its fields are the ones to leave out (ISO 32000-2 §12.7.6). */
const EXCLUDE = 1;

/** Fields of one name are one field (§12.7.4.2), so a later document's top-level names are changed where they clash. */
export function mergeForms(result: Document, inputs: Input[]): void {
  const names = new Namespace();
  const fonts = new Namespace();
  const resources = new Map<string, Dict>();
  const all = inputs.map((input) => {
    const form = result.dict(input.catalog.get('AcroForm')) ?? new Map<string, PdfValue>();
    const roots = rootsOf(result, input, form);
    const fields = result.dicts(roots);
    const scripts = new Scripts(result, input);
    const { renamer, isRenamed } = renameFields(result, fields, scripts.operands, names);
    for (const entries of input.dicts) {
      if (inputs.length > 1 && entries.has('S')) confineAction(result, entries, roots, renamer);
      if (entries.has('Fields') && entries.has('Action')) renameTargets(result, entries, 'Fields', renamer);
      if (isSignature(result, entries.get('V'))) entries.delete('V');
    }
    mergeDefaultResources(result, input, form, { resources, fonts });
    for (const field of fields) inherit(field, picked(form, ['DA', 'Q']));
    return { input, form, roots, scripts, renamer, isRenamed };
  });
  const forms = all.filter(({ roots }) => roots.length > 0);
  const renamedInputs = new Set(all.filter(({ isRenamed }) => isRenamed).map(({ input }) => input));
  const clashing = withClashingFunctions(result, inputs, renamedInputs);
  for (const { input, form, scripts, renamer, isRenamed } of all) {
    const lost = scripts.follow((name) => fullName(name, renamer), {
      isRenamed,
      clashes: clashing.has(input),
      hasCompany: forms.length > 1,
    });
    removeCalculations(result, form, lost);
  }
  if (forms.length === 0) return;

  const merged = dict({ Fields: forms.flatMap(({ roots }) => roots) });
  setUnlessEmpty(merged, 'DR', new Map(resources));
  setUnlessEmpty(merged, 'DA', forms.find(({ form }) => form.has('DA'))?.form.get('DA'));
  setUnlessEmpty(
    merged,
    'CO',
    forms.flatMap(({ form }) => result.list(form.get('CO'))),
  );
  result.catalog.set('AcroForm', result.add(merged));
}

/** The form's own, and those that only a page's widget leads to: viewers join them by name all the same. */
function rootsOf(result: Document, { pages }: Input, form: Dict): PdfValue[] {
  const roots = result.list(form.get('Fields')).filter((root) => result.dict(root));
  const known = new Set(reachable(result, result.dicts(roots), 'Kids'));
  const list = listOnce(result);
  for (let node of pages.flatMap((page) => list(page.dict.get('Annots')))) {
    let field = result.dict(node);
    if (result.resolve(field?.get('Subtype')) !== 'Widget') continue;
    while (field && !known.has(field)) {
      known.add(field);
      const parent = result.dict(field.get('Parent'));
      if (!parent) roots.push(node);
      [node, field] = [field.get('Parent') ?? null, parent];
    }
  }
  return roots;
}

function renameFields(result: Document, roots: Dict[], operands: string[], names: Namespace) {
  const nameOf = (field: Dict) => textOf(result.resolve(field.get('T'))) ?? '';
  const topmost = reachable(result, roots, 'Kids', (field) => !nameOf(field)).filter(nameOf);
  const heads = [...topmost.map(nameOf), ...operands].map(headOf);
  const renamer = names.next(heads);
  for (const field of topmost) field.set('T', renamed(result.resolve(field.get('T')), renamer));
  return { renamer, isRenamed: heads.some((head) => renamer.suffixFor(head)) };
}

const headOf = (name: string) => name.split('.', 1).join('');

function fullName(name: string, renamer: Renamer): string {
  const head = headOf(name);
  return renamer.name(head) + name.slice(head.length);
}

function renamed(value: PdfValue, renamer: Renamer): PdfValue {
  const name = textOf(value);
  return name && renamer.suffixFor(headOf(name)) ? textString(fullName(name, renamer)) : value;
}

/** Of an action, or of the lock that signing a field puts on others (§12.7.5.5). */
function renameTargets(result: Document, holder: Dict, key: string, renamer: Renamer): void {
  const rename = (target: PdfValue) => (result.dict(target) ? target : renamed(result.resolve(target), renamer));
  holder.set(key, result.list(holder.get(key)).map(rename));
}

/** A button that resets, submits or hides fields goes on meaning those of its own document. */
function confineAction(result: Document, action: Dict, roots: PdfValue[], renamer: Renamer): void {
  const type = result.resolve(action.get('S'));
  if (type !== 'ResetForm' && type !== 'SubmitForm' && type !== 'Hide') return;
  const key = type === 'Hide' ? 'T' : 'Fields';
  if (action.has(key)) renameTargets(result, action, key, renamer);
  else if (type !== 'Hide') {
    action.set(key, roots).set('Flags', (result.number(action.get('Flags')) ?? 0) & ~EXCLUDE);
  }
}

/** No other field's value is a dictionary with Contents (§12.8.1). */
function isSignature(result: Document, value: PdfValue | undefined): boolean {
  const entries = result.dict(value);
  return entries !== undefined && (entries.has('Contents') || entries.has('ByteRange'));
}

function inherit(field: Dict, defaults: Dict): void {
  for (const [key, value] of defaults) if (!field.has(key)) field.set(key, value);
}

import type { Document } from '../../document/document.ts';
import { fieldOf } from '../../forms/fields.ts';
import {
  documentScripts,
  functionsIn,
  type Reach,
  reachGiven,
  referencesIn,
  withFieldsRenamed,
} from '../../forms/scripts/references.ts';
import { type Script, scriptFor, scriptOf } from '../../forms/scripts/script.ts';
import type { Dict } from '../../syntax/objects.ts';
import { textString } from '../../syntax/text.ts';
import type { Input } from './input.ts';

/** What a merge does to one document. */
interface Merging {
  isRenamed: boolean;
  /** Whether another document defines one of its functions otherwise. */
  clashes: boolean;
  /** Whether another document has fields. */
  hasCompany: boolean;
}

/** A document's scripts, as they are before its fields are renamed. */
export class Scripts {
  readonly #input: Input;
  readonly #actions: { action: Dict; script: Script }[];
  readonly #calculations: { holder: Dict; name: string; script: Script; reach: Reach }[];

  constructor(result: Document, input: Input) {
    this.#input = input;
    this.#actions = input.dicts.flatMap((action) => {
      const script = action.has('JS') && scriptOf(result, action);
      return script ? [{ action, script }] : [];
    });
    const holders = this.#actions.length === 0 ? [] : input.dicts.filter((entries) => entries.has('AA'));
    const reachOf = reachGiven(holders.length > 0 ? documentScripts(result, input.catalog) : []);
    this.#calculations = holders.flatMap((holder) => {
      // A page's C is what it does when it is closed.
      const field = fieldOf(result, holder);
      const script = field.kind !== 'unknown' && scriptFor(field, 'C');
      return script ? [{ holder, name: field.name, script, reach: reachOf(script) }] : [];
    });
  }

  /** The fields that its calculations name. If it lacks one of them, no other document's may take its place. */
  get operands(): string[] {
    return this.#calculations.flatMap(({ reach }) => reach.names);
  }

  /** Makes the scripts follow their fields. Gives the fields whose calculation cannot. */
  follow(rename: (name: string) => string, { isRenamed, clashes, hasCompany }: Merging): Dict[] {
    const { lose } = this.#input;
    const calculating = new Set(this.#calculations.map(({ script }) => script));
    for (const { action, script } of isRenamed ? this.#actions : []) {
      const source = withFieldsRenamed(script, rename);
      if (source !== undefined) action.set('JS', textString(source));
      if (referencesIn(script).computesNames && !calculating.has(script)) lose('scripts');
    }
    if (clashes) lose('scripts');
    const walksAllFields = ({ tokens }: Script) => tokens.some(({ text }) => text === 'getNthFieldName');
    const mayStray = isRenamed || (hasCompany && this.#actions.some(({ script }) => walksAllFields(script)));
    const lost = this.#calculations.filter(
      ({ reach }) => (mayStray && reach.isOpen) || (clashes && reach.usesFunctions),
    );
    for (const { name } of lost) lose('calculation', name);
    return lost.map(({ holder }) => holder);
  }
}

/** All document scripts run in one scope. Gives the documents with a function that another defines otherwise. */
export function withClashingFunctions(result: Document, inputs: Input[], renamed: Set<Input>): Set<Input> {
  const definitions = new Map<string, { input: Input; meaning: string | Input }[]>();
  for (const input of inputs) {
    for (const script of documentScripts(result, input.catalog)) {
      // The same words mean other fields once those are renamed.
      const meaning = renamed.has(input) && referencesIn(script).names.length > 0 ? input : script.source;
      for (const name of functionsIn(script)) {
        if (!definitions.get(name)?.push({ input, meaning })) definitions.set(name, [{ input, meaning }]);
      }
    }
  }
  const differ = (all: object[]) => new Set(all).size > 1;
  const clashing = [...definitions.values()].filter(
    (all) => differ(all.map(({ input }) => input)) && all.some(({ meaning }) => meaning !== all[0]?.meaning),
  );
  return new Set(clashing.flatMap((all) => all.map(({ input }) => input)));
}

import { Document } from '../document/document.ts';
import { setPages } from '../document/pages.ts';
import { ignoreLoss, type Lose } from '../loss.ts';
import { versionFor } from './identity.ts';
import { mergeDescriptions } from './merge/descriptions.ts';
import { mergeForms } from './merge/forms.ts';
import { importInto } from './merge/input.ts';
import { mergeLayers } from './merge/layers.ts';
import { mergeAttachments, mergeDestinations, mergeNamedObjects } from './merge/names.ts';
import { mergeLabels, mergeOutlines, mergeThreads } from './merge/navigation.ts';
import { mergeTags } from './merge/tags.ts';

interface Merging {
  /** Whether the first document is only a cover for the others. */
  hasCover?: boolean;
  /** For each document, where its losses are noted. */
  notes?: Lose[];
}

/** Joins documents in order, and leaves them as they are. A name that an earlier one uses gets a suffix, such as `_2`. */
export function merge(documents: Document[], { hasCover = false, notes = [] }: Merging = {}): Document {
  const result = new Document();
  result.version = versionFor(documents);
  const isAlone = documents.length === (hasCover ? 2 : 1);
  const inputs = documents.map((document, index) =>
    importInto(result, document, { isFirst: index === 0, isAlone, lose: notes[index] ?? ignoreLoss }),
  );
  const pages = inputs.flatMap((input) => input.pages);
  setPages(result, pages);
  mergeDescriptions(result, inputs);
  mergeDestinations(result, inputs);
  mergeOutlines(result, inputs);
  mergeLabels(result, inputs);
  mergeThreads(result, inputs);
  mergeAttachments(result, inputs);
  mergeNamedObjects(result, inputs);
  mergeForms(result, inputs);
  mergeLayers(result, inputs);
  mergeTags(result, inputs);
  return result;
}

import { Document } from '../document/document.ts';
import { setPages } from '../document/pages.ts';
import { versionFor } from './identity.ts';
import { mergeDescriptions } from './merge/descriptions.ts';
import { mergeForms } from './merge/forms.ts';
import { importInto } from './merge/input.ts';
import { mergeLayers } from './merge/layers.ts';
import { mergeAttachments, mergeDestinations, mergeScripts } from './merge/names.ts';
import { mergeLabels, mergeOutlines, mergeThreads } from './merge/navigation.ts';
import { mergeTags } from './merge/tags.ts';

/** Joins documents in order, and leaves them as they are. A name that an earlier one uses gets a suffix, such as `_2`. */
export function merge(documents: Document[]): Document {
  const result = new Document();
  result.version = versionFor(documents);
  const inputs = documents.map((document) => importInto(result, document));
  const pages = inputs.flatMap((input) => input.pages);
  setPages(result, pages);
  mergeDescriptions(result, inputs);
  mergeDestinations(result, inputs);
  mergeOutlines(result, inputs);
  mergeLabels(result, inputs);
  mergeThreads(result, inputs);
  mergeAttachments(result, inputs);
  mergeScripts(result, inputs);
  mergeForms(result, inputs);
  mergeLayers(result, inputs);
  mergeTags(result, inputs);
  return result;
}

import type { Document } from '../../document/document.ts';
import { picked, setUnlessEmpty } from '../graph.ts';
import { labelsOf, setLabels } from '../labels.ts';
import { outlineOf, setOutline } from '../outline.ts';
import type { Input } from './input.ts';

const ITEM = ['Title', 'Dest', 'A', 'SE', 'C', 'F'];

export function mergeOutlines(result: Document, inputs: Input[]): void {
  const items = inputs.flatMap(({ catalog }) => outlineOf(result, catalog));
  for (const item of items) item.entries = picked(item.entries, ITEM);
  setOutline(result, items);
}

export function mergeLabels(result: Document, inputs: Input[]): void {
  if (!inputs.some(({ catalog }) => catalog.has('PageLabels'))) return;
  const labels = inputs.flatMap(({ catalog, pages }) => labelsOf(result, catalog, pages.length));
  setLabels(result, labels);
}

export function mergeThreads(result: Document, inputs: Input[]): void {
  const threads = inputs.flatMap(({ catalog }) => result.list(catalog.get('Threads')));
  setUnlessEmpty(result.catalog, 'Threads', threads.length > 0 ? result.add(threads) : undefined);
}

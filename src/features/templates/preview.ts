import { composePart } from '../../core/pdf/compose/part.ts';
import { Document } from '../../core/pdf/document/document.ts';
import { setPages } from '../../core/pdf/document/pages.ts';
import { save } from '../../core/pdf/document/save.ts';
import { dict } from '../../core/pdf/syntax/objects.ts';
import { type LoadedTemplate, loadBrand } from './brands.ts';

const A4 = [595.28, 841.89];

type Preview = { look: LoadedTemplate; fields: Record<string, string>; time: number };

/** A template on an empty upright page and an empty wide one. */
export async function previewTemplate({ look, fields, time }: Preview) {
  const sample = new Document();
  const pages = [A4, A4.toReversed()].map((size) => dict({ MediaBox: [0, 0, ...size], Resources: dict({}) }));
  setPages(
    sample,
    pages.map((page) => ({ ref: sample.add(page), dict: page })),
  );
  const part = { name: 'preview.pdf', ids: [], number: 1, total: 1 };
  return save(composePart([sample], part, { brand: await loadBrand(look), fields, time: new Date(time) }).document);
}

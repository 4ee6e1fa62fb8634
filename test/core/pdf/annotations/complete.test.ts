import { expect, test } from 'vitest';
import { completeAnnotations } from '../../../../src/core/pdf/annotations/complete.ts';
import { Document } from '../../../../src/core/pdf/document/document.ts';
import { setOnlyPage } from '../../../../src/core/pdf/document/one-page.ts';
import { dict } from '../../../../src/core/pdf/syntax/objects.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { Typesetter } from '../../../../src/core/pdf/text/typesetter.ts';

test("an annotation's appearance names the graphics state that holds its opacity", async () => {
  const document = new Document();
  const page = setOnlyPage(document, [100, 100], dict({}), '');
  const annotation = dict({ Subtype: 'Square', Rect: [10, 10, 90, 90], IC: [0], CA: 0.5 });
  page.dict.set('Annots', [document.add(annotation)]);
  completeAnnotations(document, [page], new Typesetter(document, await loadTypeface()), () => {});

  const appearance = document.stream(annotation.get('AP').get('N'));
  const [, name] = /\/(\w+) gs/.exec(document.decoded(appearance).toString('latin1'));
  expect(appearance.dict.get('Resources').get('ExtGState').get(name).get('ca')).toBe(0.5);
});

import { Document, Stream } from '../../src/core/pdf/document/document.ts';
import { setPages } from '../../src/core/pdf/document/pages.ts';
import { save } from '../../src/core/pdf/document/save.ts';
import { dict } from '../../src/core/pdf/syntax/objects.ts';
import { textString } from '../../src/core/pdf/syntax/text.ts';
import { loadTypeface } from '../../src/core/pdf/text/typeface.ts';
import { Typesetter } from '../../src/core/pdf/text/typesetter.ts';

const xmp = (title) => `<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/">
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">${title}</rdf:li></rdf:Alt></dc:title><pdfuaid:part>1</pdfuaid:part>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>`;

/** The bytes of a valid PDF/UA-1 document. Each page has a heading, a paragraph, a figure, a link and a text field. */
export async function uaPdf({ title = 'Accessible', language = 'en', pages = 1 } = {}) {
  const document = new Document();
  const typesetter = new Typesetter(document, await loadTypeface());
  const add = (entries) => document.add(dict(entries));
  const [root, whole] = [document.add(null), document.add(null)];
  const [elements, parents, fields] = [[], [], []];
  const nextKey = () => parents.length / 2;

  const made = Array.from({ length: pages }, (_, index) => {
    const page = document.add(null);
    const element = (S, more) => {
      elements.push(add({ Type: 'StructElem', S, P: whole, Pg: page, ...more }));
      return elements.at(-1);
    };
    const annotation = (role, entries) => {
      const ref = add({ Type: 'Annot', F: 4, P: page, StructParent: nextKey(), ...entries });
      parents.push(nextKey(), element(role, { K: dict({ Type: 'OBJR', Obj: ref }) }));
      return ref;
    };
    const line = (words, size, y) => `q 1 0 0 1 72 ${y} cm ${typesetter.line(words, size).content} Q`;
    const content = `/H1 <</MCID 0>> BDC ${line(`${title} ${index + 1}`, 24, 740)} EMC
      /P <</MCID 1>> BDC ${line('Please fill in your name.', 12, 710)} EMC /Figure <</MCID 2>> BDC 72 600 80 80 re f EMC`;
    const StructParents = nextKey();
    const figure = { K: 2, Alt: textString(`A square in ${title}`) };
    parents.push(StructParents, [element('H1', { K: 0 }), element('Body', { K: 1 }), element('Figure', figure)]);
    const top = { Contents: textString('To the top'), Dest: [page, 'Fit'] };
    const link = annotation('Link', { Subtype: 'Link', Rect: [72, 600, 152, 680], ...top });
    const empty = document.add(Stream.of('', dict({ Subtype: 'Form', BBox: [0, 0, 200, 20] })));
    const name = { FT: 'Tx', T: textString(`name${index + 1}`), TU: textString('Your name'), AP: dict({ N: empty }) };
    fields.push(annotation('Form', { Subtype: 'Widget', Rect: [72, 560, 272, 580], ...name }));
    const entries = dict({
      ...{ MediaBox: [0, 0, 595, 842], Resources: dict({ Font: typesetter.fonts }), StructParents, Tabs: 'S' },
      ...{ Contents: document.add(Stream.of(content)), Annots: [link, fields.at(-1)] },
    });
    document.set(page, entries);
    return { ref: page, dict: entries };
  });
  setPages(document, made);
  typesetter.finish();

  document.set(whole, dict({ Type: 'StructElem', S: 'Document', P: root, K: elements }));
  const maps = { ParentTree: dict({ Nums: parents }), ParentTreeNextKey: nextKey(), RoleMap: dict({ Body: 'P' }) };
  document.set(root, dict({ Type: 'StructTreeRoot', K: whole, ...maps }));
  document.catalog
    .set('StructTreeRoot', root)
    .set('MarkInfo', dict({ Marked: true }))
    .set('Lang', textString(language))
    .set('ViewerPreferences', dict({ DisplayDocTitle: true }))
    .set('AcroForm', dict({ Fields: fields }))
    .set('Metadata', document.add(new Stream(dict({ Type: 'Metadata', Subtype: 'XML' }), Buffer.from(xmp(title)))));
  return save(document);
}

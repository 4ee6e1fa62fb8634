import { expect, test } from 'vitest';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { describe } from '../../../../src/core/pdf/metadata/describe.ts';
import { XmpPacket } from '../../../../src/core/pdf/metadata/packet.ts';
import { bareXmp, claimsOf, withoutClaims } from '../../../../src/core/pdf/metadata/xmp.ts';
import { textOf } from '../../../../src/core/pdf/syntax/text.ts';
import { load } from '../../../support/document.ts';
import { makePdf, page, stream, text } from '../../../support/pdf.ts';

const time = new Date('2031-02-03T04:05:06.789Z');
const XMP = `<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:ua="http://www.aiim.org/pdfua/ns/id/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:pdfaid="http://www.aiim.org/pdfa/ns/id/" pdfaid:part="2" pdfaid:conformance="B"
    xmlns:xap="http://ns.adobe.com/xap/1.0/" xap:ModifyDate="1999-01-01" xap:Label="SECRET"/>
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
    <ua:part>1</ua:part><!-- SECRET -->
    <dc:title><rdf:Alt><rdf:li xml:lang="de">Alt</rdf:li><rdf:li xml:lang="x-default">Old</rdf:li></rdf:Alt></dc:title>
    <dc:creator><rdf:Seq><rdf:li>SECRET author</rdf:li></rdf:Seq></dc:creator>
  </rdf:Description>
</rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>\0`;
const CLAIMS = { pdfua: '1', pdfa: '2B' };

function described(description, xmp, entries = {}) {
  const objects = { ...page('Own title'), 7: stream({}, xmp ?? '') };
  Object.assign(objects[1], xmp && { Metadata: '7 0 R' }, entries);
  const changed = load(makePdf({ objects }));
  describe(changed, { time, ...description });
  const document = load(save(changed));
  const bytes = document.decoded(document.stream(document.catalog.get('Metadata')));
  const [info, packet] = [document.dict(document.trailer.get('Info')), new XmpPacket(bytes)];
  const titles = [textOf(info?.get('Title')), packet.text('dc:title')];
  return { document, catalog: document.catalog, bytes, info, packet, titles };
}

test('title, language and time agree in Info, the catalog and XMP', () => {
  const { catalog, info, packet, titles } = described({ title: 'Zoë 入学 🎓', language: 'pl' }, undefined, {
    ViewerPreferences: { FitWindow: true },
  });
  expect(titles).toEqual(['Zoë 入学 🎓', 'Zoë 入学 🎓']);
  expect([textOf(catalog.get('Lang')), textOf(info.get('Language')), packet.text('dc:language')]).toEqual([
    'pl',
    'pl',
    'pl',
  ]);
  expect([textOf(info.get('ModDate')), packet.text('xmp:ModifyDate')]).toEqual([
    'D:20310203040506Z',
    '2031-02-03T04:05:06Z',
  ]);
  expect(Object.fromEntries(catalog.get('ViewerPreferences'))).toEqual({ FitWindow: true, DisplayDocTitle: true });
});

test('a title stays text, whatever it holds', () => {
  const title = `</rdf:li><pdfaid:part>1</pdfaid:part> &amp; ]]> "$&" <?xpacket end="w"?>`;
  const { titles, bytes } = described({ title: `${title}\0\ud800.` });
  expect(titles).toEqual([`${title} .`, `${title} .`]);
  expect(claimsOf(bytes)).toEqual({});
});

test('existing XMP is kept, but for what is replaced', () => {
  const { bytes, titles } = described({ title: 'New' }, XMP);
  expect(titles).toEqual(['New', 'New']);
  expect(claimsOf(bytes)).toEqual(CLAIMS);
  expect(String(bytes)).toContain('SECRET author');
  expect(String(bytes)).not.toMatch(/Old|1999-01-01/);
});

test('without a new title, the document’s own goes to both places', () => {
  expect(described({}).titles).toEqual(['Own title', 'Own title']);
  expect(described({}, XMP).titles).toEqual(['Old', 'Old']);
});

test.each([
  ['is not well-formed', XMP.replace('</dc:title>', '')],
  ['is other XML', '<html/>'],
  ['uses entities of its own', XMP.replace('<x:xmpmeta', '<!DOCTYPE x [<!ENTITY a "b">]>$&').replace('Old', '&a;')],
])('XMP that %s is replaced', (_, xmp) => {
  const { titles, bytes } = described({ title: 'New' }, xmp);
  expect([titles, claimsOf(bytes)]).toEqual([['New', 'New'], {}]);
});

test('deeply nested XMP does not overflow the stack', () => {
  const deep = XMP.replace('Old', `${'<a>'.repeat(20_000)}Deep${'</a>'.repeat(20_000)}`);
  expect(claimsOf(bareXmp(described({}, deep).bytes))).toEqual(CLAIMS);
});

test('tagged text keeps its own language when the document gets another', () => {
  const StructTreeRoot = { K: [{ S: '/P' }, { S: '/P', Lang: text('fr') }] };
  const { catalog } = described({ language: 'en' }, undefined, { Lang: text('de'), StructTreeRoot });
  expect(
    catalog
      .get('StructTreeRoot')
      .get('K')
      .map((kid) => textOf(kid.get('Lang'))),
  ).toEqual(['de', 'fr']);
});

test('a PDF/A-4 document gets no Info dictionary', () => {
  expect(described({ title: 'New' }, XMP.replace('part="2"', 'part="4"')).titles).toEqual([undefined, 'New']);
});

test('claims are read from elements and attributes, under any prefix, in UTF-8 or UTF-16', () => {
  const forms = [Buffer.from(XMP), Buffer.from(XMP, 'utf16le'), Buffer.from(XMP, 'utf16le').swap16()];
  expect(forms.map(claimsOf)).toEqual([CLAIMS, CLAIMS, CLAIMS]);
});

test('a claim is removed without the other', () => {
  expect(claimsOf(withoutClaims(Buffer.from(XMP), ['pdfa']))).toEqual({ pdfua: '1' });
  expect(claimsOf(withoutClaims(Buffer.from(XMP), ['pdfua']))).toEqual({ pdfa: '2B' });
});

test('bare XMP has the title and the claims, and nothing else', () => {
  const bare = bareXmp(Buffer.from(XMP));
  expect([claimsOf(bare), new XmpPacket(bare).text('dc:title')]).toEqual([CLAIMS, 'Old']);
  expect(String(bare)).not.toMatch(/SECRET|1999-01-01/);
});

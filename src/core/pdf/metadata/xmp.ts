import escapeXml from 'escape-html';
import { type Name, XmpPacket } from './packet.ts';

/** A standard that a document says it conforms to. */
export type Claim = 'pdfua' | 'pdfa';

const CLAIMS: Claim[] = ['pdfua', 'pdfa'];

/** PDF/A allows the PDF/UA claim only where an extension schema declares it (ISO 19005-2 §6.6.2.3). */
const BARE: Name[] = ['dc:title', 'dc:language', 'pdfuaid:*', 'pdfaid:*', 'pdfaExtension:schemas'];

/** Each claim's part and level, such as `{ pdfua: '1', pdfa: '2B' }`. */
export function claimsOf(xmp: Buffer): Partial<Record<Claim, string>> {
  const packet = new XmpPacket(xmp);
  const claims: Partial<Record<Claim, string>> = {};
  for (const kind of CLAIMS) {
    const part = packet.text(`${kind}id:part`);
    if (part) claims[kind] = part + (packet.text(`${kind}id:conformance`) ?? '').toUpperCase();
  }
  return claims;
}

export function withoutClaims(xmp: Buffer, kinds: Claim[]): Buffer {
  if (kinds.length === 0) return xmp;
  const packet = new XmpPacket(xmp);
  for (const kind of kinds) packet.remove(`${kind}id:*`);
  return packet.toBytes();
}

/** All that PDF/UA-1 asks for. It is a fraction of what a producer writes, and each merge and stamp has to parse it. */
export function accessibleXmp(title: string): Buffer {
  const schemas = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/"';
  const text = escapeXml(title.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]+/gu, ' '));
  return Buffer.from(
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">' +
      `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" ${schemas} pdfuaid:part="1">` +
      `<dc:title><rdf:Alt><rdf:li xml:lang="x-default">${text}</rdf:li></rdf:Alt></dc:title>` +
      '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>',
  );
}

/** Only the title, the language and the claims: thumbnails and history can tell of pages that are gone. */
export function bareXmp(xmp: Buffer): Buffer {
  const [whole, bare] = [new XmpPacket(xmp), new XmpPacket()];
  for (const name of BARE) bare.copy(whole, name);
  return bare.toBytes();
}

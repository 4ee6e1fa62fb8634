import {
  Attr,
  DOMImplementation,
  DOMParser,
  type Document,
  Element,
  type Node,
  onErrorStopParsing,
  XMLSerializer,
} from '@xmldom/xmldom';

const NAMESPACES = {
  rdf: 'http://www.w3.org/1999/02/22-rdf-syntax-ns#',
  dc: 'http://purl.org/dc/elements/1.1/',
  xmp: 'http://ns.adobe.com/xap/1.0/',
  pdfaid: 'http://www.aiim.org/pdfa/ns/id/',
  pdfuaid: 'http://www.aiim.org/pdfua/ns/id/',
  pdfaExtension: 'http://www.aiim.org/pdfa/ns/extension/',
  xml: 'http://www.w3.org/XML/1998/namespace',
};

type Prefix = keyof typeof NAMESPACES;

/** By our prefix. A packet may bind the same namespace to another. */
export type Name = `${Prefix}:${string}`;

/** A parsed packet takes many times its size in memory. */
const MAX_BYTES = 2 * 2 ** 20;

/** An XMP packet (ISO 16684-1), whose top-level properties can be read and changed. */
export class XmpPacket {
  readonly #rdf: Element;

  /** What is absent, too large or not well-formed gives an empty packet: no viewer could show it either. */
  constructor(bytes?: Buffer) {
    this.#rdf = (bytes && readable(bytes)) ?? empty();
  }

  /** A simple value, the default of a language alternative, or the first of an array. */
  text(name: Name): string | undefined {
    const [property] = this.properties(name);
    const items = property ? childrenOf(property).flatMap(childrenOf) : [];
    const item = items.find((each) => each.getAttribute('xml:lang') === 'x-default') ?? items[0] ?? property;
    return item?.textContent?.trim() || undefined;
  }

  /** The elements and attributes of that name. `prefix:*` names all of a schema. */
  properties(name: Name): Node[] {
    const local = name.slice(name.indexOf(':') + 1);
    return childrenOf(this.#rdf)
      .flatMap((description) => [...description.attributes, ...childrenOf(description)])
      .filter((node) => node.namespaceURI === namespaceOf(name) && (local === '*' || node.localName === local));
  }

  remove(name: Name): void {
    for (const property of this.properties(name)) {
      if (property instanceof Attr) property.ownerElement?.removeAttributeNode(property);
      else property.parentNode?.removeChild(property);
    }
  }

  /** With `array`, the value is the one item of a language alternative or of an unordered array. */
  set(name: Name, value: string, array?: 'Alt' | 'Bag'): void {
    this.remove(name);
    let holder = append(this.#description(), name);
    if (array) holder = append(append(holder, `rdf:${array}`), 'rdf:li');
    if (array === 'Alt') holder.setAttributeNS(NAMESPACES.xml, 'xml:lang', 'x-default');
    holder.textContent = value;
  }

  /** Adds another packet's properties of that name. */
  copy(from: XmpPacket, name: Name): void {
    for (const property of from.properties(name)) {
      if (property instanceof Attr)
        this.#description().setAttributeNS(namespaceOf(name), property.name, property.value);
      else this.#description().appendChild(property.cloneNode(true));
    }
  }

  toBytes(): Buffer {
    const xml = new XMLSerializer().serializeToString(this.#rdf.ownerDocument?.documentElement ?? this.#rdf);
    return Buffer.from(`<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n${xml}\n<?xpacket end="w"?>`);
  }

  #description(): Element {
    const [first] = childrenOf(this.#rdf);
    if (first) return first;
    const description = append(this.#rdf, 'rdf:Description');
    description.setAttributeNS(NAMESPACES.rdf, 'rdf:about', '');
    return description;
  }
}

function empty(): Element {
  const { documentElement } = new DOMImplementation().createDocument('adobe:ns:meta/', 'x:xmpmeta');
  return append(documentElement as Element, 'rdf:RDF');
}

function readable(bytes: Buffer): Element | undefined {
  if (bytes.length > MAX_BYTES) return undefined;
  // A packet starts with "<", perhaps after a byte order mark.
  const head = bytes.toString('latin1', 0, 2);
  const encoding = ['\0<', '\xfe\xff'].includes(head)
    ? 'utf-16be'
    : ['<\0', '\xff\xfe'].includes(head)
      ? 'utf-16le'
      : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  try {
    return parse(text.slice(text.indexOf('<'), text.lastIndexOf('>') + 1));
  } catch {
    return undefined;
  }
}

function parse(xml: string): Element {
  const parser = new DOMParser({ onError: onErrorStopParsing, locator: false });
  const rdf = parser.parseFromString(xml, 'text/xml').getElementsByTagNameNS(NAMESPACES.rdf, 'RDF').item(0);
  if (!rdf) throw new Error('The XML is not XMP.');
  return rdf;
}

function namespaceOf(name: Name): string {
  return NAMESPACES[name.slice(0, name.indexOf(':')) as Prefix];
}

function childrenOf(node: Node): Element[] {
  return [...(node.childNodes ?? [])].filter((child) => child instanceof Element);
}

function append(parent: Element, name: Name): Element {
  const child = (parent.ownerDocument as Document).createElementNS(namespaceOf(name), name);
  parent.appendChild(child);
  return child;
}

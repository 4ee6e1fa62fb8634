import { posix } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { invalid, JobError } from '../../errors.ts';
import { isCompoundFile, isZip, openZip, type Zip } from '../../zip.ts';
import { clean } from './clean.ts';
import { damaged, type Element, parseXml, setChildren } from './xml.ts';

/** What LibreOffice may see of a .docx, by the name of each part (ECMA-376 Part 2). */
export interface Parts {
  main: Element;
  xml: Map<string, Element>;
  pictures: Map<string, Buffer>;
  /** Where its hyperlinks lead. */
  addresses: string[];
}

const LIMITS = { what: 'The Word document', members: 2000, inflatedBytes: 64 * 2 ** 20 };
const MOST_XML = 8 * 2 ** 20;
const TYPES = '[Content_Types].xml';

/** By the last word of a relationship's type. Macros, comments, embedded files and data sources are not among them. */
const KEPT = new Set(
  `officeDocument styles numbering settings theme themeOverride fontTable header footer footnotes endnotes chart
  chartUserShapes diagramData diagramLayout diagramQuickStyle diagramColors diagramDrawing core-properties
  extended-properties extendedProperties custom-properties customProperties`.split(/\s+/),
);

/** PNG, JPEG, GIF, BMP, TIFF, WebP, WMF and EMF. LibreOffice goes by content, and SVG or PostScript can name other files. */
const PICTURE =
  /^(89504e47|ffd8ff|47494638|424d|49492a00|4d4d002a|52494646.{8}57454250|d7cdc69a|0[12]000900|01000000.{72}20454d46)/;

export async function readParts(bytes: Buffer): Promise<Parts> {
  if (!isZip(bytes)) throw invalid(whatElse(bytes));
  const zip = await openZip(bytes, LIMITS);
  if (!zip.has(TYPES)) throw invalid(NOT_WORD);
  const reader = new Reader(zip);
  await reader.follow('');
  await reader.parse(TYPES);
  const { xml, pictures, addresses } = reader;
  const main = [...xml.values()].find(({ tag }) => tag === 'w:document');
  if (!main) throw invalid(NOT_WORD);
  return { main, xml, pictures, addresses };
}

const SAVE_AS = 'Save it as a Word Document (.docx).';
const NOT_WORD = `The file is not a Word document, whatever its name. ${SAVE_AS}`;

function whatElse(bytes: Buffer): string {
  if (bytes.length === 0) return 'The file is empty. Save the letter again.';
  if (bytes.toString('latin1', 0, 5) === '{\\rtf') return `The file is in Rich Text Format. ${SAVE_AS}`;
  if (bytes.toString('latin1', 0, 5) === '%PDF-') return 'The file is a PDF. Give it as "file", and not as "letter".';
  if (!isCompoundFile(bytes)) return NOT_WORD;
  return bytes.includes('EncryptedPackage', 0, 'utf16le')
    ? 'The Word document has a password. In Word, remove it under File, Info, Protect Document.'
    : `The file is in Word's old .doc format. ${SAVE_AS}`;
}

/** Reads only the parts that a kept relationship leads to. */
class Reader {
  readonly xml = new Map<string, Element>();
  readonly pictures = new Map<string, Buffer>();
  readonly addresses: string[] = [];
  readonly #zip: Zip;
  /** A part's name has no case. */
  readonly #names: Map<string, string>;
  #xmlBytes = 0;

  constructor(zip: Zip) {
    this.#zip = zip;
    this.#names = new Map(zip.names.map((name) => [name.toLowerCase(), name]));
  }

  async parse(name: string): Promise<Element> {
    const chunks: Uint8Array[] = [];
    await this.#zip.stream(name, (chunk) => {
      this.#xmlBytes += chunk.length;
      if (this.#xmlBytes > MOST_XML) {
        const reason = `The letter has more than ${MOST_XML / 2 ** 20} MiB of text and formatting. Shorten it, or give a PDF.`;
        throw new JobError('limit_exceeded', reason);
      }
      chunks.push(chunk);
    });
    const root = parseXml(Buffer.concat(chunks));
    this.xml.set(name, root);
    return root;
  }

  /** Reads what the part `source` refers to, and gives the ids of the pictures that it cannot have. */
  async follow(source: string): Promise<Set<string>> {
    const folder = posix.dirname(`/${source}`);
    const list = this.#find(posix.join(folder, '_rels', `${posix.basename(source)}.rels`));
    const lost = new Set<string>();
    if (list === undefined) return lost;
    const relationships = await this.parse(list);
    const kept: Element[] = [];
    for (const relationship of relationships.children) {
      const { Id = '', Type = '', Target = '', TargetMode } = relationship.attributes;
      const type = Type.slice(Type.lastIndexOf('/') + 1);
      const isOutside = TargetMode?.toLowerCase() === 'external' || Target.includes(':');
      const name = isOutside ? undefined : this.#find(posix.resolve(folder, Target));
      if (type === 'hyperlink' && /^(https?:|mailto:|tel:|#)/i.test(Target)) this.addresses.push(Target);
      else if (type === 'image' && name !== undefined && (await this.#takePicture(name))) {
        relationship.attributes.Target = posix.relative(folder, `/${name}`);
      } else if (KEPT.has(type)) {
        if (name === undefined) throw damaged();
        relationship.attributes.Target = posix.relative(folder, `/${name}`);
        if (!this.xml.has(name)) clean(await this.parse(name), await this.follow(name));
      } else {
        lost.add(Id);
        continue;
      }
      kept.push(relationship);
    }
    setChildren(relationships, kept);
    return lost;
  }

  async #takePicture(name: string): Promise<boolean> {
    const bytes = this.pictures.get(name) ?? (await this.#zip.read(name));
    if (PICTURE.test(bytes.toString('hex', 0, 44))) this.pictures.set(name, bytes);
    return this.pictures.has(name);
  }

  #find(path: string): string | undefined {
    const name = path.slice(1).toLowerCase();
    return this.#names.get(name) ?? this.#names.get(unescapeUrl(name));
  }
}

import type { PacketInputFacts } from '../evidence/statement.ts';
import type { Brand } from '../pdf/brand/brand.ts';
import { writeDocument } from '../pdf/document/save.ts';
import { protect } from '../pdf/encrypt/protect.ts';
import { chunksOf } from '../pdf/file/source.ts';
import type { Sink } from '../pdf/file/writer.ts';
import { fillForm } from '../pdf/forms/fill.ts';
import { flattenForm } from '../pdf/forms/flatten.ts';
import type { Typeface } from '../pdf/text/typeface.ts';
import { type Input, withInputs } from '../pool/input.ts';
import { type Destination, writerFor } from '../pool/output.ts';
import type { VaultFile } from '../vault/file.ts';
import { brandOf, builtInTypeface, type Look } from './brands.ts';
import { composePart } from './compose.ts';
import { memoryOfPacket } from './memory.ts';
import { outputsOf, type Part, partsOf } from './parts.ts';
import type { Packet } from './schema.ts';
import { naming, type Opened, surveySource } from './sources.ts';
import { type Placed, prepareFile, type Signing, type Unsigned } from './unsigned.ts';
import { type Ceilings, checkCeilings, checkDocument, checkLosses } from './validate.ts';

export interface RenderRequest {
  packet: Pick<Packet, 'documents' | 'expect' | 'outputs' | 'fields' | 'flatten' | 'allow'>;
  /** One a document, in order. */
  inputs: (Input & { passwords: readonly string[] })[];
  look: Look | undefined;
  signing: Signing;
  ceilings: Ceilings;
  /** What admission reserved. */
  memoryBytes: number;
  /** Where the files' bodies are written, end to end, and where they are read back. */
  destination: Destination;
  object: VaultFile;
}

export interface Written {
  inputs: PacketInputFacts[];
  size: number;
  bodies: Placed[];
}

type Rendered = (Omit<Written, 'bodies'> & { files: Unsigned[] }) | { needs: number };

/** Makes a packet's files, checked and ready for the signer. If the memory that was reserved is too little, it says what is needed. */
export async function render(request: RenderRequest): Promise<Rendered> {
  const written = await writeBodies(request);
  if ('needs' in written) return written;
  const { inputs, size, bodies, typeface } = written;
  return { inputs, size, files: bodies.map((body) => prepareFile(request.object, body, request.signing, typeface)) };
}

type Request = Omit<RenderRequest, 'object' | 'signing'> & { signing: Pick<Signing, 'time' | 'password'> };

/** Writes the bodies alone. Gives nothing if they would need more memory than a preview may have. */
export async function previewPacket(request: Request): Promise<Placed[] | undefined> {
  const written = await writeBodies(request);
  return 'needs' in written ? undefined : written.bodies;
}

async function writeBodies(request: Request): Promise<(Written & { typeface: Typeface }) | { needs: number }> {
  const { packet, inputs } = request;
  const brand = request.look && (await brandOf(request.look));
  const typeface = brand?.typeface ?? (await builtInTypeface());

  return withInputs(inputs, (sources) => {
    const surveyed = sources.map((source, index) => {
      const { id = '', alt } = packet.documents[index] ?? {};
      return surveySource(source, { ...(inputs[index] as Request['inputs'][number]), id, alt });
    });
    const needs = memoryOfPacket(
      inputs.map(({ size }) => size),
      surveyed.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0),
    );
    if (needs > request.memoryBytes) return { needs };
    const opened = surveyed.map(({ open }) => open());
    return { ...new Assembly(request, opened, brand, typeface).write(), typeface };
  });
}

class Assembly {
  readonly #request: Request;
  readonly #opened: Map<string, Opened>;
  readonly #brand: Brand | undefined;
  readonly #typeface: Typeface;

  constructor(request: Request, opened: Opened[], brand: Brand | undefined, typeface: Typeface) {
    this.#request = request;
    this.#opened = new Map(opened.map((source) => [source.found.id, source]));
    this.#brand = brand;
    this.#typeface = typeface;
  }

  write(): Written {
    const { packet, ceilings, destination } = this.#request;
    for (const claimed of packet.documents) checkDocument(claimed, this.#named(claimed.id));
    const parts = partsOf(outputsOf(packet), (id) => this.#named(id).found.pages);
    const total = { pages: parts.reduce((sum, part) => sum + this.#pagesIn(part), 0), size: 0 };
    checkCeilings(total, ceilings);
    this.#prepareSources(parts);

    const output = writerFor(destination);
    const sink: Sink = (chunk) => {
      total.size += chunk.length;
      checkCeilings(total, ceilings);
      output.write(chunk);
    };
    const bodies = parts.map((part) => {
      const offset = total.size;
      const added = this.#writePart(part, sink);
      total.pages += added;
      return { name: part.name, pages: this.#pagesIn(part) + added, offset, length: total.size - offset };
    });
    checkCeilings(total, ceilings);
    return { inputs: [...this.#opened.values()].map(({ found }) => found), size: output.end(), bodies };
  }

  #prepareSources(parts: Part[]): void {
    const { fields, flatten, allow } = this.#request.packet;
    const rewritten = new Set(parts.filter((part) => !this.#isUntouched(part)).flatMap(({ ids }) => ids));
    for (const [id, source] of this.#opened) {
      if (!rewritten.has(id)) source.found.losses = [];
      checkLosses(id, source, allow);
      if (Object.keys(fields).length > 0) naming(id, () => fillForm(source.document, fields, this.#typeface));
      if (flatten) naming(id, () => flattenForm(source.document, this.#typeface));
    }
  }

  /** Gives the number of pages that branding added. */
  #writePart(part: Part, sink: Sink): number {
    const { packet, signing } = this.#request;
    if (this.#isUntouched(part)) {
      const { source } = this.#named(part.ids[0]);
      for (const chunk of chunksOf(source, { start: 0, end: source.size })) sink(chunk);
      return 0;
    }
    const fields = Object.fromEntries(Object.entries(packet.fields).map(([name, value]) => [name, String(value)]));
    const documents = part.ids.map((id) => this.#named(id).document);
    const { document, added } = composePart(documents, part, {
      brand: this.#brand,
      fields,
      time: new Date(signing.time),
    });
    writeDocument(document, sink, signing.password === undefined ? undefined : protect(document, signing.password));
    return added;
  }

  /** A signed PDF that needs no change is signed as it is, so that its own signature stays valid. */
  #isUntouched({ ids, pages }: Part): boolean {
    const { packet, look, signing } = this.#request;
    const { signatures, encryption, repairs } = this.#named(ids[0]).found;
    const changes = look || pages || ids.length > 1 || packet.flatten || Object.keys(packet.fields).length > 0;
    const isAppendable = encryption === null && !repairs.includes('cross_reference_rebuilt');
    return signatures !== undefined && isAppendable && !changes && signing.password === undefined;
  }

  #pagesIn({ pages, ids }: Part): number {
    return pages?.length ?? ids.reduce((sum, id) => sum + this.#named(id).found.pages, 0);
  }

  #named(id = ''): Opened {
    return this.#opened.get(id) as Opened;
  }
}

export async function warmUp(_: null): Promise<void> {
  await Promise.all([builtInTypeface(), import('./signed.ts')]);
}

import { type Input, withInputs } from '../../adapters/threads/input.ts';
import { type Destination, writerFor } from '../../adapters/threads/output.ts';
import type { VaultFile } from '../../adapters/vault/file.ts';
import type { PacketInputFacts } from '../../core/evidence/statement.ts';
import { letterFormatOf, type RenderedLetter } from '../../core/letters/letter.ts';
import { textsAmong } from '../../core/letters/scope.ts';
import type { Brand } from '../../core/pdf/brand/brand.ts';
import { fieldsUsedBy } from '../../core/pdf/brand/design.ts';
import { noteLostStandards } from '../../core/pdf/compose/losses.ts';
import { composePart, type Part } from '../../core/pdf/compose/part.ts';
import type { Candidates } from '../../core/pdf/decrypt/candidates.ts';
import { writeDocument } from '../../core/pdf/document/save.ts';
import { protect } from '../../core/pdf/encrypt/protect.ts';
import { chunksOf, type Source } from '../../core/pdf/file/source.ts';
import type { Sink } from '../../core/pdf/file/writer.ts';
import { normalised } from '../../core/pdf/forms/names.ts';
import { quoted } from '../../core/pdf/loss.ts';
import type { Typeface } from '../../core/pdf/text/typeface.ts';
import {
  type BodyLocation,
  prepareFile,
  type Shown,
  type Signing,
  tryAppearance,
  type Unsigned,
} from '../../engine/signing/unsigned.ts';
import { builtInTypeface, type LoadedTemplate, loadBrand } from '../../features/templates/brands.ts';
import { formValuesFor, refuseStrays } from './form-values.ts';
import { filesOf } from './inputs.ts';
import { Losses } from './losses.ts';
import { memoryOfPacket } from './memory.ts';
import { outputsOf, partsOf } from './parts.ts';
import { prepareSource } from './prepare.ts';
import { type Packet, placeholdersIn } from './schema.ts';
import { naming, type Opened, type Surveyed, surveyLetter, surveySource } from './sources.ts';
import { checkDocument, checkPacketLimits, type PacketLimits } from './validate.ts';

export interface RenderRequest {
  packet: Pick<Packet, 'documents' | 'expect' | 'outputs' | 'fields' | 'flatten' | 'allow'> & {
    /** `fields` under their names as they were written, if normalising changed any. */
    formFields?: Packet['fields'] | undefined;
    /** The fields that its mail uses. */
    mailFields?: string[];
  };
  /** In the order of `filesOf`. A Word letter comes rendered, since a thread runs no other program. */
  inputs: (Input & { passwords: Candidates; rendered?: RenderedLetter })[];
  look: LoadedTemplate | undefined;
  /** Whether `look` is only a preview's watermark, which the real files will not get. */
  isOnlyMarked?: boolean;
  signing: Signing;
  limits: PacketLimits;
  /** What admission reserved. */
  memoryBytes: number;
  /** Where the files' bodies are written, end to end, and where they are read back. */
  destination: Destination;
  object: VaultFile;
}

export interface Written {
  inputs: PacketInputFacts[];
  warnings: string[];
  size: number;
  bodies: BodyLocation[];
}

type Rendered = (Omit<Written, 'bodies'> & { files: Unsigned[] }) | { needs: number };

/** Makes a packet's files, checked and ready for the signer. If the memory that was reserved is too little, it says what is needed. */
export async function render(request: RenderRequest): Promise<Rendered> {
  const written = await writeBodies(request);
  if ('needs' in written) return written;
  const { inputs, size, bodies, typeface } = written;
  const prepared = bodies.map((body) => prepareFile(request.object, body, request.signing, typeface));
  const warnings = [written, ...prepared].flatMap((each) => each.warnings);
  return { inputs, size, warnings, files: prepared.map(({ file }) => file) };
}

type Request = Omit<RenderRequest, 'object' | 'signing'> & {
  signing: Pick<Signing, 'time' | 'password'>;
  /** A signature that is only tried out on each file, and not written. */
  trial?: Shown | undefined;
};

/** Writes the bodies alone. Gives nothing if they would need more memory than a preview may have. */
export async function previewPacket(request: Request): Promise<Pick<Written, 'bodies' | 'warnings'> | undefined> {
  const written = await writeBodies(request);
  return 'needs' in written ? undefined : { bodies: written.bodies, warnings: written.warnings };
}

async function writeBodies(request: Request): Promise<(Written & { typeface: Typeface }) | { needs: number }> {
  const { packet, inputs } = request;
  const brand = request.look && (await loadBrand(request.look));
  const typeface = brand?.typeface ?? (await builtInTypeface());

  const letters = await renderLetters(request);
  const files = packet.documents.flatMap((document, index) =>
    document.letter ? [] : { ...(inputs[index] as Request['inputs'][number]), id: document.id, alt: document.alt },
  );

  return withInputs(files, (sources) => {
    const given = new Map(files.map((file, index) => [file.id, surveySource(sources[index] as Source, file)]));
    const surveyed = packet.documents.flatMap(({ id }) => given.get(id) ?? letters.get(id)?.surveyed ?? []);
    const needs = memoryOfPacket(
      inputs.map(({ size }) => size),
      surveyed.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0),
    );
    if (needs > request.memoryBytes) return { needs };
    const opened = surveyed.map(({ open }) => open());
    const used = new Map([...letters].map(([id, { placeholders }]) => [id, placeholders.map(({ name }) => name)]));
    return { ...new Assembly(request, opened, brand, typeface).write(used), typeface };
  });
}

/** By the id of each letter. */
async function renderLetters({ packet, inputs, look, signing }: Request) {
  const files = filesOf(packet).map((file, index) => ({ ...file, input: inputs[index] as Request['inputs'][number] }));
  const letters = new Map<string, Pick<RenderedLetter, 'placeholders'> & { surveyed: Surveyed }>();
  for (const { id, document, image, input } of files) {
    const format = letterFormatOf(document.letter ?? '');
    if (!format || image !== undefined) continue;
    const images = new Map(
      files.flatMap((file) => (file.document === document && file.image ? [[file.image, file.input] as const] : [])),
    );
    const { rendered } = input;
    if (!rendered) {
      const { surveyMarkdown } = await import('./markdown.ts');
      const setting = { packet, look, time: signing.time };
      const letter = naming(id, () => surveyMarkdown(document, { letter: input, images }, setting));
      letters.set(id, letter);
      continue;
    }
    const surveyed = surveyLetter(rendered, { ...input, id, format, images });
    letters.set(id, { placeholders: rendered.placeholders, surveyed });
  }
  return letters;
}

class Assembly {
  readonly #request: Request;
  readonly #opened: Map<string, Opened & { losses: Losses }>;
  readonly #brand: Brand | undefined;
  readonly #typeface: Typeface;
  /** The documents that only a preview rewrites. What they lose there, the real files keep. */
  #onlyMarked = new Set<string>();

  constructor(request: Request, opened: Opened[], brand: Brand | undefined, typeface: Typeface) {
    this.#request = request;
    this.#opened = new Map(opened.map((source) => [source.found.id, { ...source, losses: new Losses(source.found) }]));
    this.#brand = brand;
    this.#typeface = typeface;
  }

  /** `letters` has the names that each letter uses, by its id. */
  write(letters: Map<string, string[]>): Written {
    const { packet, limits, destination } = this.#request;
    for (const claimed of packet.documents) checkDocument(claimed, this.#named(claimed.id));
    const parts = partsOf(outputsOf(packet), (id) => this.#named(id).found.pages);
    const total = { pages: parts.reduce((sum, part) => sum + this.#pagesIn(part), 0), size: 0 };
    checkPacketLimits(total, limits);
    if (this.#request.isOnlyMarked) {
      const changed = new Set(parts.filter((part) => !this.#needsNoChange(part)).flatMap(({ ids }) => ids));
      this.#onlyMarked = new Set(parts.flatMap(({ ids }) => ids).filter((id) => !changed.has(id)));
    }
    const unused = this.#prepareSources(parts, letters);

    const output = writerFor(destination);
    const sink: Sink = (chunk) => {
      total.size += chunk.length;
      checkPacketLimits(total, limits);
      output.write(chunk);
    };
    const bodies = parts.map((part) => {
      const offset = total.size;
      const added = this.#writePart(part, sink);
      total.pages += added;
      return { name: part.name, pages: this.#pagesIn(part) + added, offset, length: total.size - offset };
    });
    checkPacketLimits(total, limits);
    const sources = [...this.#opened.values()];
    const warnings = [
      ...sources.flatMap(({ found, losses }) => (this.#onlyMarked.has(found.id) ? [] : losses.warnings)),
      ...unused,
    ];
    return { inputs: sources.map(({ found }) => found), warnings, size: output.end(), bodies };
  }

  /** Gives a warning for the names in `fields` that nothing uses. */
  #prepareSources(parts: Part[], letters: Map<string, string[]>): string[] {
    const { packet, look } = this.#request;
    const { flatten, formFields: fields = packet.fields } = packet;
    const rewritten = new Set(parts.filter((part) => !this.#isUntouched(part)).flatMap(({ ids }) => ids));
    const unused = new Set(Object.keys(fields));
    const warnings: string[] = [];
    for (const { id, fields: own } of packet.documents) {
      const source = this.#named(id);
      const { found, losses } = source;
      const allow = this.#allowed(id);
      if (rewritten.has(id)) losses.check(allow);
      const shared = rewritten.has(id) ? fields : {};
      const form = naming(id, () => formValuesFor(source.document, shared, own));
      const printed = letters.get(id);
      const strays = form.strays.filter((name) => !printed?.includes(normalised(name)));
      if (!printed) naming(id, () => refuseStrays(strays, form.names));
      if (strays.length > 0)
        warnings.push(`Nothing uses ${quoted(strays)} in the "fields" of "${id}": the letter has no such placeholder.`);
      if (!rewritten.has(id)) {
        found.losses = [];
        continue;
      }
      losses.given = naming(id, () => prepareSource(source, { ...form, flatten }, this.#typeface, losses.lose));
      for (const name of form.shared) unused.delete(name);
      losses.check(allow);
    }
    const placeholders = new Set([
      ...(look ? fieldsUsedBy(look.design) : []),
      ...(packet.mailFields ?? []),
      ...[...letters.values()].flat(),
    ]);
    const spare = [...unused].filter((name) => !placeholders.has(normalised(name)));
    if (spare.length > 0)
      warnings.push(`Nothing uses ${quoted(spare)} in "fields": no form field or placeholder has such a name.`);
    return warnings;
  }

  /** Gives the number of pages that branding added. */
  #writePart(part: Part, sink: Sink): number {
    const { packet, signing, trial } = this.#request;
    if (this.#isUntouched(part)) {
      const { source } = this.#named(part.ids[0]);
      for (const chunk of chunksOf(source, { start: 0, end: source.size })) sink(chunk);
      return 0;
    }
    const fields = textsAmong(placeholdersIn(packet));
    const sources = part.ids.map((id) => this.#named(id));
    const { document, added } = composePart(
      sources.map((source) => source.document),
      part,
      {
        brand: this.#brand,
        fields,
        time: new Date(signing.time),
        haveMargins: sources.map(({ hasMargins }) => hasMargins),
      },
      sources.map(({ losses }) => losses.lose),
    );
    const encryptor = signing.password === undefined ? undefined : protect(document, signing.password);
    for (const source of new Set(sources)) {
      noteLostStandards(source.document, document, source.losses.lose);
      source.losses.check(this.#allowed(source.found.id));
    }
    writeDocument(document, sink, encryptor);
    if (trial) tryAppearance(document, trial, this.#pagesIn(part) + added, this.#typeface);
    return added;
  }

  /** A signed PDF that needs no change is signed as it is, so that its own signature stays valid. */
  #isUntouched(part: Part): boolean {
    return !this.#request.look && this.#needsNoChange(part);
  }

  #needsNoChange({ ids, pages }: Part): boolean {
    const { packet, signing } = this.#request;
    const { signatures, encryption, repairs } = this.#named(ids[0]).found;
    const fields = { ...packet.fields, ...packet.documents.find(({ id }) => id === ids[0])?.fields };
    const changes = pages || ids.length > 1 || packet.flatten || Object.keys(fields).length > 0;
    const isAppendable = encryption === null && !repairs.includes('cross_reference_rebuilt');
    return signatures !== undefined && isAppendable && !changes && signing.password === undefined;
  }

  #allowed(id: string): Packet['allow'] {
    return this.#onlyMarked.has(id) ? ['xfa', 'signature', 'calculation'] : this.#request.packet.allow;
  }

  #pagesIn({ pages, ids }: Part): number {
    return pages?.length ?? ids.reduce((sum, id) => sum + this.#named(id).found.pages, 0);
  }

  #named(id = '') {
    return this.#opened.get(id) as Opened & { losses: Losses };
  }
}

export async function warmUp({ hasMarkdown = false }): Promise<void> {
  if (hasMarkdown) (await import('./markdown.ts')).compilerFor(undefined);
  await Promise.all([builtInTypeface(), import('../../engine/signing/signed.ts')]);
}

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type ExtraFonts, Office } from '../../adapters/libreoffice/office.ts';
import { findPrograms } from '../../adapters/libreoffice/program.ts';
import type { WorkRoot } from '../../adapters/workspace/root.ts';
import { purge } from '../../adapters/workspace/workspace.ts';
import { asBuffer } from '../../core/bytes.ts';
import { invalid, JobError } from '../../core/errors.ts';
import { letterFormatOf, type RenderedLetter } from '../../core/letters/letter.ts';
import { tablesOf } from '../../core/pdf/text/font-file.ts';
import { notoFamilies, variantFor } from '../../core/pdf/text/preference.ts';
import { noGlyphFor } from '../../core/pdf/text/scripts.ts';
import { traitsOf } from '../../core/pdf/text/traits.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { waitForDisk } from '../../engine/admission.ts';
import type { Context } from '../../engine/context.ts';
import { Semaphore } from '../../engine/semaphore.ts';
import type { LetterSetting } from './letters.ts';
import type { RenderRequest } from './render.ts';
import type { Packet, PacketDocument } from './schema.ts';

declare module '../../engine/context.ts' {
  interface Context {
    word: WordLetters;
  }
}

type Inputs = RenderRequest['inputs'];
type Documents = Pick<Packet, 'documents'>;

/** So many packets are under way for each LibreOffice, which then need not wait while one is signed. */
const PACKETS_A_PROCESS = 3;
/** A filled letter, LibreOffice's copies of it and of its pictures, and the PDF. */
const diskNeedOf = (size: number) => 32 * 2 ** 20 + 8 * size;

/** What a process renders Word letters with. */
export class WordLetters {
  readonly office: Office;
  /** A packet waits here, and not while it holds a lease, disk space and plaintext. */
  readonly line: Semaphore;
  /** One for each LibreOffice. */
  readonly turns: Semaphore;

  constructor(settings: Settings, root: WorkRoot) {
    this.office = new Office(settings, root);
    this.line = new Semaphore(PACKETS_A_PROCESS * settings.libreOfficeProcesses);
    this.turns = new Semaphore(settings.libreOfficeProcesses);
  }

  close(): Promise<void> {
    return this.office.close();
  }
}

const isWord = ({ letter }: PacketDocument) => letterFormatOf(letter ?? '') === 'word';

/** Throws if a packet has a Word letter that cannot be rendered here. An upload may be another machine's to render. */
export function checkWordLetters(
  { settings, store, root }: Context,
  { documents }: Documents,
  isUploaded = false,
): void {
  if (!documents.some(isWord)) return;
  if (!settings.allowDiskWorkspace) {
    throw invalid(
      'A Word letter needs the disk, since LibreOffice works on files, and allowDiskWorkspace forbids that. Write the letter in Markdown, or allow the disk.',
    );
  }
  if (isUploaded && store.kind === 'postgres') return;
  findPrograms(settings.libreOfficeProgram);
  if (root.path.includes(';'))
    throw invalid('LibreOffice cannot work under a folder with a semicolon in its name. Set workRoot to another.');
}

/** Readies the work root, if the packet has Word letters. They are rendered one by one, so the largest decides. */
export function diskForWordLetters({ root, settings }: Context, { documents }: Documents, sizes: number[]): number {
  const needs = documents.flatMap((document, index) => (isWord(document) ? diskNeedOf(sizes[index] ?? 0) : []));
  if (needs.length === 0 || !settings.allowDiskWorkspace) return 0;
  root.prepare();
  return Math.max(...needs);
}

/** A letter as it is read, its pictures, and the filled copy in a thread and here. */
export function memoryForWordLetters({ documents }: Documents, sizes: number[]): number {
  return Math.max(0, ...documents.map((document, index) => (isWord(document) ? 4 * (sizes[index] ?? 0) : 0)));
}

/** Lends a preview the directory that its Word letters need, if it has any. */
export async function withScratchForWord<T>(
  context: Context,
  { packet, sizes, signal }: { packet: Documents; sizes: number[]; signal: AbortSignal },
  use: (directory: string | null) => Promise<T>,
): Promise<T> {
  const diskBytes = diskForWordLetters(context, packet, sizes);
  if (diskBytes === 0) return use(null);
  const leaveLine = await context.word.line.acquire(1, signal);
  try {
    await waitForDisk(context, diskBytes, signal);
    const scratch = context.root.newScratch();
    return await use(scratch.path).finally(async () => {
      const code = await scratch.remove();
      if (code) throw new JobError('cleanup_failed', `The preview's files in workRoot would not go (${code}).`);
    });
  } finally {
    leaveLine();
  }
}

interface Setting extends LetterSetting {
  /** Where plaintext may be. */
  directory: string | null;
  signal: AbortSignal;
}

/** Lends `use` the inputs with their Word letters rendered. */
export async function withWordLetters<T>(
  context: Context,
  setting: Setting,
  inputs: Inputs,
  use: (inputs: Inputs) => Promise<T>,
): Promise<T> {
  const { packet, directory } = setting;
  checkWordLetters(context, packet);
  if (directory === null) return use(inputs);
  const ready = [...inputs];
  try {
    for (const [index, document] of packet.documents.entries()) {
      const input = inputs[index];
      if (!input || !isWord(document)) continue;
      const own = { ...setting, directory: join(directory, `letter-${index}`) };
      const rendered = await renderWord(context, own, document, input).catch((error) => {
        if (!(error instanceof JobError) || setting.signal.aborted) throw error;
        throw new JobError(error.errorClass, `Document "${document.id}": ${error.message}`, { cause: error });
      });
      ready[index] = { ...input, rendered };
    }
    return await use(ready);
  } finally {
    for (const { rendered } of ready) rendered?.pdf.fill(0);
  }
}

async function renderWord(
  { pool, word }: Context,
  { packet, look, time, directory, signal }: Setting & { directory: string },
  document: PacketDocument,
  input: Inputs[number],
): Promise<RenderedLetter> {
  const task = { input, document, setting: { packet, look, time } };
  const { docx, characters, placeholders } = await pool.run('fillWord', task, { bytes: input.size, signal });
  const fonts = fontsFor(look);
  const endTurn = await word.turns.acquire(1, signal);
  try {
    await mkdir(directory, { mode: 0o700 });
    const made = await word.office.use(fonts, signal, async (instance, limit) => {
      // A rejection that is thrown here would end a LibreOffice that has done nothing wrong.
      const missing = characters.find((character) => !instance.canDraw(character));
      return missing ?? { pdf: await instance.convert(docx, directory, limit), version: instance.version };
    });
    if (typeof made === 'string') throw noGlyphFor(made);
    return { pdf: made.pdf, renderer: { name: 'LibreOffice', version: made.version }, placeholders };
  } finally {
    endTurn();
    docx.fill(0);
    // The purge that is put on record comes later, and reports what this one could not remove.
    await purge({ directory, tempFile: null });
  }
}

function fontsFor(look: LetterSetting['look']): ExtraFonts {
  const [files, variant] = [look?.fonts ?? [], variantFor(look?.design.language)];
  const families = files.map((file) => traitsOf(tablesOf(asBuffer(file)).get).family.replace(/\p{C}/gu, ''));
  const key = look && files.length > 0 ? look.digest : variant;
  return { key, files, fallbacks: [...families, ...notoFamilies(variant)] };
}

import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, stat, statfs, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { invalid, JobError } from '../../core/errors.ts';
import { MOST_LETTER_PAGES } from '../../core/letters/letter.ts';
import { runProgram } from '../system/process.ts';
import type { Scratch } from '../workspace/scratch.ts';
import { deskIn, furnish, idleIn, type OfficeFonts } from './home.ts';
import { profileIn, removeSocket, send, urlOf } from './pipe.ts';
import type { Programs } from './program.ts';

const LARGEST_PDF = 64 * 2 ** 20;
const NEARLY_FULL = 16 * 2 ** 20;
const START_POLL = 25;

/** A core dump would hold a letter. */
const PRIVATELY = 'umask 077; ulimit -c 0; cd "$HOME" && exec "$@"';
/** LibreOffice ends when its last document is closed, so an empty one stays open. */
const START = ['--headless', '--norestore', '--nologo', '--nodefault', '--nolockcheck', 'private:factory/swriter'];

const no = { type: 'boolean', value: 'false' };
const EXPORT = JSON.stringify({
  UseTaggedPDF: { type: 'boolean', value: 'true' },
  ExportNotes: no,
  ExportFormFields: no,
  // One page too many shows that a letter is too long.
  PageRange: { type: 'string', value: `1-${MOST_LETTER_PAGES + 1}` },
});
/** The format is named, so that no other import filter ever sees a letter. */
const CONVERT = ['--infilter=MS Word 2007 XML', '--convert-to', `pdf:writer_pdf_Export:${EXPORT}`];

/** One running LibreOffice. Its home holds its profile, and nothing of any letter. */
export class Instance {
  version = '';
  readonly #home: Scratch;
  readonly #killer = new AbortController();
  readonly #running: Promise<unknown>[] = [];
  /** For each code point, whether a font has it. */
  readonly #drawable = new Uint8Array(0x110000);
  #hasEnded = false;

  constructor(home: Scratch) {
    this.#home = home;
  }

  /** Another process removes the home of one that has stalled for a whole lease. */
  get isUsable(): boolean {
    return !this.#hasEnded && existsSync(idleIn(this.#home.path));
  }

  async start({ soffice, fontList }: Programs, fonts: OfficeFonts, signal: AbortSignal): Promise<void> {
    const home = this.#home.path;
    const env = await furnish(home, fonts);
    const profile = `-env:UserInstallation=${urlOf(profileIn(home)).replaceAll('$', '\\$')}`;
    const [version, ranges] = await Promise.all([
      this.#run([soffice, profile, '--version'], env, signal),
      this.#run([fontList, '--format', '%{charset} ', ':outline=true'], env, signal),
    ]);
    this.version = /\d+(\.\d+)+/.exec(version)?.[0] ?? '';
    if (!this.version) throw doesNotStart();
    for (const [, first = '', last = first] of ranges.matchAll(/(\w+)(?:-(\w+))?/g))
      this.#drawable.fill(1, Number.parseInt(first, 16), Number.parseInt(last, 16) + 1);

    const noteEnd = () => {
      this.#hasEnded = true;
    };
    this.#run([soffice, profile, ...START], env, this.#killer.signal).then(noteEnd, noteEnd);
    while (!(await send(home, ['--nologo'], signal))) {
      signal.throwIfAborted();
      if (this.#hasEnded) throw doesNotStart();
      await sleep(START_POLL);
    }
  }

  canDraw(character: string): boolean {
    return this.#drawable[character.codePointAt(0) ?? 0] === 1;
  }

  /** All the files of the conversion, LibreOffice's temporary ones among them, are made in the empty `directory`. */
  async convert(docx: Uint8Array, directory: string, signal: AbortSignal): Promise<Buffer> {
    const home = this.#home.path;
    const desk = deskIn(home);
    // It made a temporary folder when it started, and expects to find it again.
    for (const entry of await readdir(idleIn(home), { withFileTypes: true }))
      if (entry.isDirectory()) await mkdir(join(directory, entry.name), { mode: 0o700 });
    await writeFile(join(directory, 'letter.docx'), docx, { flag: 'wx', mode: 0o600 });
    await this.#turnTo(directory);
    const isDone = await send(home, [...CONVERT, '--outdir', urlOf(desk), urlOf(join(desk, 'letter.docx'))], signal);
    signal.throwIfAborted();
    if (!isDone) throw stopped();
    await this.#turnTo(idleIn(home));

    const pdf = join(directory, 'letter.pdf');
    if (!existsSync(pdf)) throw await this.#explainFailure(directory);
    if ((await stat(pdf)).size > LARGEST_PDF)
      throw new JobError('limit_exceeded', "The letter's PDF is larger than 64 MiB. Make its pictures smaller.");
    return readFile(pdf);
  }

  /** Kills it with all its children, and removes its home once they are dead. */
  async stop(): Promise<void> {
    this.#killer.abort();
    await Promise.allSettled(this.#running);
    await Promise.all([removeSocket(this.#home.path), this.#home.remove()]);
  }

  /** LibreOffice does not say why it wrote nothing, and a letter must not be blamed for the machine. */
  async #explainFailure(directory: string): Promise<JobError> {
    const { bavail, bsize } = await statfs(directory);
    if (bavail * bsize < NEARLY_FULL)
      return new JobError('unavailable', 'The volume of workRoot is full. Free some space.');
    if (!this.isUsable) return stopped();
    return invalid('LibreOffice could not render the letter. Open it in Word, and save it again.');
  }

  async #turnTo(directory: string): Promise<void> {
    const desk = deskIn(this.#home.path);
    await symlink(directory, `${desk}.next`);
    await rename(`${desk}.next`, desk);
  }

  async #run(command: string[], env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<string> {
    let text = '';
    const isQuestion = signal !== this.#killer.signal;
    const output = (chunk: Buffer) => {
      if (isQuestion) text += chunk;
    };
    const running = runProgram({ command: ['/bin/sh', '-c', PRIVATELY, 'chancery', ...command], env, signal, output });
    this.#running.push(running);
    await running;
    return text;
  }
}

const stopped = () => new JobError('internal', 'LibreOffice stopped in the middle of the letter.');
const doesNotStart = () =>
  new JobError(
    'internal',
    'LibreOffice does not start. It needs its Writer, and to write in /tmp. Try "soffice --convert-to pdf" on a letter.',
  );

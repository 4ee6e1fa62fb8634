import { randomUUID } from 'node:crypto';
import { open, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withTimeout } from '../../core/abort.ts';
import { type ErrorClass, JobError, UsageError } from '../../core/errors.ts';
import type { Subtlety } from '../../core/pdf/decrypt/decryption.ts';
import { LENT_FILE, type Program, runProgram } from '../system/process.ts';
import { changed, type Input } from '../threads/input.ts';
import { chunksOfInput } from '../threads/input-chunks.ts';
import { outputTo } from '../threads/output.ts';
import { outOfTime, type Pool } from '../threads/pool.ts';
import { streamingMemory } from './builtin.ts';
import type { DecryptorDriver } from './driver.ts';

const ARGUMENTS = [
  '--decrypt',
  '--password-file=-',
  '--password-mode=hex-bytes',
  '--deterministic-id',
  '--stream-data=preserve',
];
const [SUCCESS, WARNINGS] = [0, 3];
const GARBLED: Record<Subtlety, string> = {
  attachment_filter: 'attachments that have a crypt filter of their own',
  untyped_signature: 'a signature that has no /Type /Sig',
};

/** The system's qpdf. Password and result travel by pipes. `builtin` copies files that are not encrypted. */
export async function qpdfDriver(pool: Pool, builtin: DecryptorDriver): Promise<DecryptorDriver> {
  const outputFormat = await qpdfVersion();
  return {
    memoryFor: (size) => streamingMemory(size) + 32 * 2 ** 20,
    async decrypt(request) {
      const { input, passwords, signal } = request;
      const load = { bytes: input.size, signal };
      const { passwordHex, subtleties, ...findings } = await pool.run('inspect', { input, passwords }, load);
      if (!findings.encryption) return builtin.decrypt(request);
      if (passwordHex === undefined) throw beyondQpdf('cannot open what is encrypted for a certificate');
      const [subtlety] = subtleties;
      if (subtlety) throw beyondQpdf(`garbles ${GARBLED[subtlety]}`);

      const output = outputTo(request.destination);
      const timeout = { after: pool.timeLimit, reason: () => outOfTime(pool.timeLimit), signal };
      const run = (path: string, descriptor?: number) =>
        withTimeout(timeout, (signal) =>
          runQpdf([...ARGUMENTS, path, '-'], { signal, input: `${passwordHex}\n`, output: output.write, descriptor }),
        );
      const isFile = !input.bytes && !input.key && !input.zipped;
      const { code } = await (isFile ? run(input.path) : withCopy(input, (descriptor) => run(LENT_FILE, descriptor)));
      const after =
        isFile && (await pool.run('fingerprint', { path: input.path, maxSize: Number.POSITIVE_INFINITY }, load));
      if (after && after.sha256 !== input.sha256) throw changed();
      if (code === null) throw new Error('qpdf was killed.');
      if (code !== SUCCESS && code !== WARNINGS) throw beyondQpdf('cannot read it', 'malformed_pdf');
      if (code === WARNINGS && findings.repairs.includes('cross_reference_rebuilt')) {
        throw beyondQpdf('may lose content as it repairs it', 'malformed_pdf');
      }
      const repairs = code === WARNINGS ? [...findings.repairs, 'qpdf_warned'] : findings.repairs;
      return { ...output.end(), ...findings, repairs, decryptor: { name: 'qpdf', outputFormat } };
    },
  };
}

/** qpdf needs a file to seek in. The copy is as encrypted as its sender made it, and loses its name before it is written. */
async function withCopy<T>(input: Input, use: (descriptor: number) => Promise<T>): Promise<T> {
  const path = join(tmpdir(), `chancery-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  try {
    await rm(path);
    await writeFile(file, chunksOfInput(input));
    return await use(file.fd);
  } finally {
    await file.close();
  }
}

function runQpdf(args: string[], program: Pick<Program, 'signal' | 'input' | 'output' | 'descriptor'>) {
  return runProgram({ command: ['qpdf', ...args], env: { PATH: process.env.PATH }, ...program });
}

async function qpdfVersion(): Promise<string> {
  const chunks: Buffer[] = [];
  await withTimeout({ after: 30_000 }, (signal) =>
    runQpdf(['--version'], { signal, output: (chunk) => chunks.push(chunk) }),
  );
  const version = /version (\d+)[.\d]*/.exec(chunks.join(''));
  if (!version || Number(version[1]) < 11) {
    throw new UsageError('The qpdf decryptor needs qpdf 11 or later on the PATH. Install it, or use the builtin one.');
  }
  return version[0].slice('version '.length);
}

function beyondQpdf(what: string, errorClass: ErrorClass = 'unsupported_encryption'): JobError {
  return new JobError(errorClass, `qpdf is unfit for this PDF: it ${what}. Use --decryptor builtin.`);
}

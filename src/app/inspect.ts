import { resolve } from 'node:path';
import { environmentSettings } from '../adapters/config.ts';
import { openSources, withCandidates } from '../adapters/secrets/keys.ts';
import type { PasswordOptions } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import { Pool } from '../adapters/threads/pool.ts';
import type { Abortable } from '../core/abort.ts';
import type { Inspection } from '../core/api/outline.ts';
import { letterFormatOf } from '../core/letters/letter.ts';
import { namesOf, type Only, warnOfUnknown } from '../core/options.ts';
import type { Candidates } from '../core/pdf/decrypt/candidates.ts';
import { READING } from './options.ts';

type InspectOptions = PasswordOptions & Abortable;

/** Lists a PDF's form fields, or a letter's placeholders and images. It needs no data directory, and writes nothing. */
export async function inspect<Options extends InspectOptions>(
  file: string,
  given?: Only<Options, InspectOptions>,
): Promise<Inspection> {
  const options = warnOfUnknown<InspectOptions>('inspect', given, namesOf<InspectOptions>()(...READING));
  const { signal = new AbortController().signal } = options;
  const [settings, secrets, path] = [environmentSettings(), await openSources(options), resolve(file)];
  const pool = new Pool({ ...settings, threads: 1 });
  try {
    const input = { path, ...(await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal })) };
    return await withCandidates(pool, secrets, { input, signal }, (passwords) =>
      inspectInput(pool, { name: file, input, passwords }, signal),
    );
  } finally {
    await pool.close();
  }
}

/** `name` says whether it is a letter, as it does in a packet. */
export async function inspectInput(
  pool: Pool,
  { name, input, passwords }: { name: string; input: Input; passwords: Candidates },
  signal: AbortSignal,
): Promise<Inspection> {
  const [format, terms] = [letterFormatOf(name), { bytes: input.size, signal }];
  return format
    ? { kind: 'letter', ...(await pool.run('inspectLetter', { input, format }, terms)) }
    : { kind: 'form', fields: await pool.run('inspectForm', { input, passwords }, terms) };
}

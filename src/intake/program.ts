import { hash } from 'node:crypto';
import { runProgram } from '../adapters/system/process.ts';
import { unlessAborted } from '../core/abort.ts';
import { classify, JobError, messageOf } from '../core/errors.ts';
import { variablesNamedBy } from '../core/settings/signers.ts';
import type { Context } from '../engine/context.ts';
import type { PlaintextHandle } from '../kinds/seal/attempt.ts';
import type { Document } from './files/documents.ts';
import { LastLine } from './last-line.ts';
import type { Plaintext, SealOptions } from './seal-options.ts';

/** EX_TEMPFAIL of sysexits.h. */
const ASKS_FOR_RETRY = 75;

/** Lends the plaintext to the user's callback and command, and checks that it comes back unchanged. */
export async function runUserProgram(
  context: Context,
  { onPlaintext, exec, passwordEnv }: SealOptions,
  document: Document,
  { result, attempt: { job, signal }, workspace: { file, destination } }: PlaintextHandle,
): Promise<void> {
  const plaintext: Plaintext = {
    source: document.path,
    id: document.id ?? job.inputSha256 ?? '',
    jobId: job.id,
    signal,
  };
  if (file) plaintext.path = file;
  if (destination.memory) {
    if (result.size > destination.memory.byteLength) {
      throw new JobError(
        'limit_exceeded',
        'The result is over 2 GiB, or more than twice the size of its input. Use the disk workspace.',
      );
    }
    plaintext.bytes = Buffer.from(destination.memory, 0, result.size);
  }
  if (onPlaintext)
    await unlessAborted(signal, () => onPlaintext({ ...plaintext })).catch((error) => {
      if (error instanceof JobError) throw error;
      throw new JobError('exec_failed', `Your callback failed: ${messageOf(error)}`, { cause: error });
    });
  if (exec !== undefined) {
    const { signers, secrets, vaultServer, smtp, imap, bounces } = context.settings;
    const logins = [smtp, imap, bounces].flatMap((login) => [login, login?.oauth]);
    const keys = Object.values(context.settings.tenants).flatMap(({ decryptKeys }) => decryptKeys);
    const hidden = variablesNamedBy(
      ...Object.values(signers),
      ...Object.values(secrets),
      ...keys,
      vaultServer,
      ...logins,
    );
    await execute(exec, plaintext, [...hidden, 'CHANCERY_DATABASE_URL', 'CHANCERY_S3_URL', passwordEnv ?? []].flat());
  }

  // A command that reads a pipe cannot have changed anything.
  if (plaintext.bytes && !onPlaintext) return;
  const digest = plaintext.bytes
    ? hash('sha256', plaintext.bytes)
    : await digestOnDisk(context, file ?? '', result.size, signal);
  signal.throwIfAborted();
  if (digest !== result.sha256) {
    throw new JobError(
      'exec_failed',
      'Your program changed, moved or removed the decrypted document. Let it work on a copy.',
    );
  }
}

async function execute(command: string, { path, bytes, source, id, jobId, signal }: Plaintext, hidden: string[]) {
  const env: NodeJS.ProcessEnv = { ...process.env };
  for (const variable of hidden) delete env[variable];
  Object.assign(env, { CHANCERY_FILE: path, CHANCERY_SOURCE: source, CHANCERY_ID: id, CHANCERY_JOB: jobId });
  const lastLine = new LastLine();
  // The shell that runProgram starts runs it, so that $PPID is this process.
  const exit = await runProgram({
    command: ['eval', `set --; ${command}`],
    env,
    signal,
    input: bytes,
    onErrorOutput: lastLine.add,
  });
  if (exit.code === 0) return;
  const said = lastLine.text;
  if (exit.code === ASKS_FOR_RETRY)
    throw new JobError('retry_requested', `Your program asked for a retry (status 75)${said ? `: ${said}` : '.'}`);
  const how = exit.code === null ? `was ended by ${exit.signal ?? 'a signal'}` : `exited with status ${exit.code}`;
  const why = said ? `: ${said}` : '. See its output, then run the command again.';
  throw new JobError('exec_failed', `Your program ${how}${why}`);
}

/** Nothing if the file is gone, or has grown. */
async function digestOnDisk({ pool }: Context, path: string, size: number, signal: AbortSignal) {
  const found = await pool.run('fingerprint', { path, maxSize: size }, { bytes: size, signal }).catch((error) => {
    if (!['unreadable', 'limit_exceeded'].includes(classify(error).errorClass)) throw error;
  });
  return found?.sha256;
}

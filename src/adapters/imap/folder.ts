import { ImapFlow } from 'imapflow';
import { unlessAborted } from '../../core/abort.ts';
import { codeOf, JobError, UsageError } from '../../core/errors.ts';
import type { MailboxAddress } from '../../core/mailbox-url.ts';

export interface Login extends MailboxAddress {
  credential: { pass: string } | { accessToken: string };
  ca: Buffer | undefined;
  /** The setting that a mistake is blamed on. */
  setting: string;
}

export interface Listed {
  uid: number;
  size: number;
  /** Its `Content-Type` header, with the name. */
  contentType: string;
}

/** One folder, opened with EXAMINE, so the server itself refuses any change to it. */
export interface Folder {
  /** While this stays the same, a UID names the same mail (RFC 9051 §2.3.1.1). */
  uidValidity: string;
  /** The mails from this UID on, oldest first. */
  listFrom(uid: number): Promise<Listed[]>;
  /** At most `most` bytes of a mail. Nothing if it has left the folder. */
  read(uid: number, most: number): Promise<Buffer | undefined>;
}

/** What imapflow adds to its errors. */
interface ImapError {
  authenticationFailed?: boolean;
  mailboxMissing?: boolean;
  serverResponseCode?: string;
}

const TIME_LIMITS = { connectionTimeout: 15_000, greetingTimeout: 15_000, socketTimeout: 120_000 };
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

/** Connects for the length of `use`. A server that is away is an outage, and whatever else is wrong is a `UsageError`. */
export async function withFolder<T>(login: Login, signal: AbortSignal, use: (folder: Folder) => Promise<T>) {
  const { host, port, user, credential, ca } = login;
  const client = new ImapFlow({
    host,
    port,
    secure: true,
    tls: { rejectUnauthorized: true, ...(ca && { ca }) },
    auth: { user, ...credential },
    logger: false,
    disableAutoIdle: true,
    disableCompression: true,
    ...TIME_LIMITS,
  });
  // The command that is under way fails too.
  client.on('error', () => {});
  try {
    return await unlessAborted(signal, async () => {
      await client.connect();
      const { uidValidity, exists } = await client.mailboxOpen(login.folder, { readOnly: true });
      const result = await use(folderOf(client, String(uidValidity), exists));
      await client.logout().catch(() => {});
      return result;
    });
  } catch (error) {
    signal.throwIfAborted();
    throw explain(login, error);
  } finally {
    client.close();
  }
}

function folderOf(client: ImapFlow, uidValidity: string, count: number): Folder {
  /** Without a connection imapflow answers with nothing, which must not pass for a mail that has gone. */
  function assertConnected(): void {
    if (!client.usable || !client.mailbox) throw Object.assign(new Error('Disconnected'), { code: 'ECONNRESET' });
  }
  return {
    uidValidity,
    async listFrom(first) {
      if (count === 0) return [];
      const listed: Listed[] = [];
      const query = { size: true, headers: ['content-type'] };
      for await (const { uid, size = 0, headers } of client.fetch(`${first}:*`, query, { uid: true })) {
        // The range includes the last mail, whatever its UID. An answer without headers only tells of changed flags.
        if (uid >= first && headers) listed.push({ uid, size, contentType: headers.toString('latin1') });
      }
      assertConnected();
      return listed.sort((a, b) => a.uid - b.uid);
    },
    async read(uid, most) {
      const answers = await client.fetchAll(String(uid), { source: { maxLength: most } }, { uid: true });
      assertConnected();
      return answers.find((answer) => answer.uid === uid && answer.source)?.source;
    },
  };
}

function explain({ host, folder, setting }: Login, cause: unknown): Error {
  const { authenticationFailed, mailboxMissing, serverResponseCode } = cause as ImapError;
  const code = serverResponseCode ?? codeOf(cause);
  const mistake = (text: string) => new UsageError(text, { cause });
  if (authenticationFailed && !/UNAVAILABLE|INUSE|LIMIT|NoConnection|^E[A-Z]/.test(code))
    return mistake(`${host} refused the login. Check the user in the URL, and the password or OAuth in "${setting}".`);
  if (mailboxMissing || code === 'NONEXISTENT') return mistake(`${host} has no folder named ${folder}. Check the URL.`);
  if (UNTRUSTED.test(code))
    return mistake(`The certificate of ${host} is not trusted (${code}). Check the host, or set ${setting}.caFile.`);
  return new JobError('unavailable', `The mailbox at ${host} cannot be read (${code}).`, { cause });
}

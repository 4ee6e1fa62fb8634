import type { Folder, Login } from '../../adapters/imap/folder.ts';
import { readCredential } from '../../adapters/system/credential.ts';
import { readNamedFile } from '../../adapters/system/files.ts';
import { unlessAborted } from '../../core/abort.ts';
import { isOutage, JobError, UsageError } from '../../core/errors.ts';
import { type MailboxAddress, parseMailboxUrl } from '../../core/mailbox-url.ts';
import type { MailboxSettings } from '../../core/settings/service.ts';
import { forgetAccessToken, getAccessToken, makeGrant } from '../delivery/oauth.ts';

export interface Mailbox {
  address: MailboxAddress;
  /** Connects for the length of `use`. */
  visit<T>(signal: AbortSignal, use: (folder: Folder) => Promise<T>): Promise<T>;
}

/** RFC 6749 §5.2: asking again would get the same answer. */
const REFUSED_GRANT = /^oauth_(invalid_|unauthorized_|unsupported_|access_denied)/;

/** Refuses at once a login that the settings do not give. Its files are read anew for each visit, so they can be rotated. */
export function openMailbox(url: string, settings: MailboxSettings, setting: string): Mailbox {
  const address = parseMailboxUrl(url);
  // A token is remembered by these settings, and may be good for one user only.
  const oauth = settings.oauth && { ...settings.oauth };
  const { caFile } = settings;
  const readCa = () => (caFile === undefined ? caFile : readNamedFile(caFile, `the certificates (${setting}.caFile)`));

  function readPassword(): string {
    const { value } = readCredential(setting, 'password', settings);
    if (value) return value;
    throw new UsageError(
      `The mailbox at ${address.host} needs a login. Set ${setting}.passwordFile, ${setting}.passwordEnv or ${setting}.oauth.`,
    );
  }
  async function fetchCredential(): Promise<Login['credential']> {
    if (!oauth) return { pass: readPassword() };
    const answer = await getAccessToken(oauth, address.user);
    if ('token' in answer) return { accessToken: answer.token };
    const text = `No access token was given for the mailbox at ${address.host} (${answer.error}).`;
    throw REFUSED_GRANT.test(answer.error)
      ? new UsageError(`${text} Check ${setting}.oauth.`)
      : new JobError('unavailable', text);
  }

  readCa();
  if (oauth) makeGrant(oauth, address.user, `${setting}.oauth`);
  else readPassword();
  return {
    address,
    async visit(signal, use) {
      const { withFolder } = await import('../../adapters/imap/folder.ts');
      const credential = await unlessAborted(signal, fetchCredential);
      return withFolder({ ...address, credential, ca: readCa(), setting }, signal, use).catch((error) => {
        if (oauth && !isOutage(error)) forgetAccessToken(oauth);
        throw error;
      });
    },
  };
}

import { orUndefined, UsageError } from './errors.ts';

export interface MailboxAddress {
  user: string;
  host: string;
  port: number;
  folder: string;
}

const IMPLICIT_TLS = 993;

export const isMailboxUrl = (input: unknown): input is string =>
  typeof input === 'string' && /^imaps?:\/\//i.test(input);

/** The folder is taken as it is typed, so `#` and `?` are part of it. No error quotes the URL, which may hold a password. */
export function parseMailboxUrl(given: string): MailboxAddress {
  const [, scheme, authority = '', folder = ''] = /^(\w+):\/\/([^/]*)\/?(.*?)\/?$/s.exec(given) ?? [];
  if (scheme?.toLowerCase() !== 'imaps')
    throw new UsageError('A mailbox is read only over TLS. Start it with imaps://');
  const url = orUndefined(() => new URL(`imaps://${authority}`));
  if (url?.password) {
    throw new UsageError(
      "A mailbox's URL must not hold its password, which other users could see. Set passwordFile or passwordEnv.",
    );
  }
  if (!url?.username || !url.hostname) throw new UsageError('Write a mailbox as imaps://user@host/FOLDER.');
  const decoded = (text: string) => orUndefined(() => decodeURIComponent(text)) ?? text;
  return {
    user: decoded(url.username),
    host: url.hostname.replace(/^\[|\]$/g, '').toLowerCase(),
    port: Number(url.port || IMPLICIT_TLS),
    folder: /^(inbox)?$/i.test(folder) ? 'INBOX' : decoded(folder),
  };
}

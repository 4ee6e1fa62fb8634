import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { hostname } from 'node:os';
import { createTransport, type SendMailOptions } from 'nodemailer';
import { encodeWord } from 'nodemailer/lib/mime-funcs';
import { readCredential } from '../../adapters/system/credential.ts';
import { readNamedFile } from '../../adapters/system/files.ts';
import { unlessAborted, withTimeout } from '../../core/abort.ts';
import { asciiAddress } from '../../core/api/submission.ts';
import { codeOf } from '../../core/errors.ts';
import { isLoopback, type SmtpSettings } from '../../core/settings/service.ts';
import type { Sent, Stage } from './channel.ts';
import { forgetAccessToken, getAccessToken, makeGrant } from './oauth.ts';
import { providerIdIn, readRefusal } from './smtp-replies.ts';

type Mail = Omit<SendMailOptions, 'to' | 'headers'> & {
  to: { name: string; address: string };
  headers?: Record<string, string>;
};
type SmtpError = { responseCode?: number; response?: string; command?: string };

const IMPLICIT_TLS = 465;
const CONNECTION_TIME_LIMIT = 15_000;
const TIME_LIMITS = { greetingTimeout: 15_000, socketTimeout: 120_000 };

/** Postmark replaces the Message-ID, and its callbacks give back only headers of this kind. */
const METADATA_HEADER = 'X-PM-Metadata-delivery';

const domainOf = ({ from }: SmtpSettings): string => /@([\w.-]+)>?$/.exec(from)?.[1] ?? '';

/** A container's name is no domain, and Google's relay refuses the `[127.0.0.1]` that nodemailer would say instead. */
const ehloNameOf = (smtp: SmtpSettings): string =>
  smtp.ehloName ?? (/\.(?!local(domain)?$)[a-z]+$/i.test(hostname()) ? hostname() : domainOf(smtp));

function loginFor(smtp: SmtpSettings, accessToken: string | undefined) {
  const { user, oauth } = smtp;
  if (user === undefined) return undefined;
  if (!oauth) return { user, pass: readCredential('smtp', 'password', smtp).value };
  if (accessToken === undefined) makeGrant(oauth, user);
  return { type: 'OAuth2', user, accessToken } as const;
}

/** A reader would decode what looks like an encoded word (RFC 2047), so such a subject is itself encoded. */
export const asSubject = (text: string): string => (text.includes('=?') ? encodeWord(text, 'B', 52) : text);

/** nodemailer quotes a name, and readers decode even inside quotes, so there the pattern is broken instead. */
export const asDisplayName = (name = ''): string => name.replace(/\s+/g, ' ').replaceAll('=?', '= ?');

/** Throws if a file or variable that the settings name is missing. */
export function transportFor(smtp: SmtpSettings, connection?: Socket, accessToken?: string) {
  const { host, port, caFile, allowInsecure } = smtp;
  const needsTls = !allowInsecure && !isLoopback(host);
  return createTransport({
    host,
    port,
    connection,
    name: ehloNameOf(smtp),
    secure: port === IMPLICIT_TLS,
    requireTLS: needsTls || caFile !== undefined,
    // A relay on this machine seldom has a certificate that can be checked.
    ignoreTLS: isLoopback(host) && caFile === undefined,
    tls: caFile === undefined ? {} : { ca: readNamedFile(caFile, 'the certificates (smtp.caFile)') },
    auth: loginFor(smtp, accessToken),
    disableFileAccess: true,
    disableUrlAccess: true,
    ...TIME_LIMITS,
  });
}

/** The connection is made here, since nodemailer has no way to end a send that is under way. */
export async function sendEmail(smtp: SmtpSettings, id: string, mail: Mail, signal: AbortSignal): Promise<Sent> {
  const { oauth, user = '' } = smtp;
  const access = oauth && (await unlessAborted(signal, () => getAccessToken(oauth, user)));
  if (access && 'error' in access) return beforeLogin(access.error);
  const socket = connect({ host: smtp.host, port: smtp.port, signal }).on('error', () => {});
  try {
    const failure = await withTimeout({ after: CONNECTION_TIME_LIMIT }, (limit) =>
      once(socket, 'connect', { signal: limit }).then(
        () => undefined,
        (error) => (limit.aborted ? 'ETIMEDOUT' : codeOf(error)),
      ),
    );
    const sent = failure
      ? beforeLogin(failure)
      : await handOver(transportFor(smtp, socket, access?.token), addressed(smtp, id, mail));
    if (sent.outcome === 'accepted' || !sent.pausesMail) return sent;
    if (oauth && sent.error.startsWith('smtp_53')) forgetAccessToken(oauth);
    // A send that we ended says nothing of the server.
    return signal.aborted ? { outcome: 'transient', error: sent.error } : sent;
  } finally {
    socket.destroy();
  }
}

const beforeLogin = (error: string): Sent => ({ outcome: 'transient', error, stage: 'login', pausesMail: true });

function addressed(smtp: SmtpSettings, id: string, mail: Mail): SendMailOptions {
  return {
    ...mail,
    to: { ...mail.to, address: asciiAddress(mail.to.address) },
    from: smtp.from,
    replyTo: smtp.replyTo,
    messageId: `<${id}@${domainOf(smtp)}>`,
    headers: { ...mail.headers, [METADATA_HEADER]: id },
    normalizeHeaderKey: (key) => (key.toLowerCase() === METADATA_HEADER.toLowerCase() ? METADATA_HEADER : key),
  };
}

async function handOver(transport: ReturnType<typeof transportFor>, mail: SendMailOptions): Promise<Sent> {
  const progress: { stage: Stage } = { stage: 'login' };
  // nodemailer opens the message once it has logged in, and reads it once the server has asked for it.
  transport.use('stream', ({ message }, done) => {
    message?.processFunc((stream) => {
      progress.stage = 'recipient';
      return stream.once('end', () => {
        progress.stage = 'message';
      });
    });
    done();
  });
  try {
    const { response = '' } = await transport.sendMail(mail);
    return { outcome: 'accepted', providerId: providerIdIn(response) };
  } catch (error) {
    const { responseCode, response = '', command } = error as SmtpError;
    // After a refused envelope, nodemailer reads the message only to discard it.
    const stage = command === 'MAIL FROM' || command === 'RCPT TO' ? 'recipient' : progress.stage;
    if (responseCode) return readRefusal(responseCode, response, command, stage);
    if (stage === 'login') return beforeLogin(codeOf(error));
    return { outcome: stage === 'message' ? 'unknown' : 'transient', error: codeOf(error), stage };
  } finally {
    transport.close();
  }
}

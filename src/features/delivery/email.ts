import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { createTransport, type SendMailOptions } from 'nodemailer';
import { encodeWord } from 'nodemailer/lib/mime-funcs';
import { readCredential } from '../../adapters/system/credential.ts';
import { readNamedFile } from '../../adapters/system/files.ts';
import { withTimeout } from '../../core/abort.ts';
import { codeOf } from '../../core/errors.ts';
import { isLoopback, type SmtpSettings } from '../../core/settings/service.ts';
import type { Sent } from './channel.ts';

const IMPLICIT_TLS = 465;
const CONNECTION_TIME_LIMIT = 15_000;
const TIME_LIMITS = { greetingTimeout: 15_000, socketTimeout: 120_000 };

const messageIdOf = ({ from }: SmtpSettings, deliveryId: string): string =>
  `<${deliveryId}@${/@([\w.-]+)>?$/.exec(from)?.[1]}>`;

/** A reader would decode what looks like an encoded word (RFC 2047), so such a subject is itself encoded. */
export const asSubject = (text: string): string => (text.includes('=?') ? encodeWord(text, 'B', 52) : text);

/** nodemailer quotes a name, and readers decode even inside quotes, so there the pattern is broken instead. */
export const asDisplayName = (name = ''): string => name.replace(/\s+/g, ' ').replaceAll('=?', '= ?');

/** Throws if a file or variable that the settings name is missing. */
export function transportFor(smtp: SmtpSettings, connection?: Socket) {
  const { host, port, user, caFile, allowInsecure } = smtp;
  const needsTls = !allowInsecure && !isLoopback(host);
  return createTransport({
    host,
    port,
    connection,
    secure: port === IMPLICIT_TLS,
    requireTLS: needsTls || caFile !== undefined,
    // A relay on this machine seldom has a certificate that can be checked.
    ignoreTLS: isLoopback(host) && caFile === undefined,
    tls: caFile === undefined ? {} : { ca: readNamedFile(caFile, 'the certificates (smtp.caFile)') },
    auth: user === undefined ? undefined : { user, pass: readCredential('smtp', 'password', smtp).value },
    disableFileAccess: true,
    disableUrlAccess: true,
    ...TIME_LIMITS,
  });
}

/** The connection is made here, since nodemailer has no way to end a send that is under way. */
export async function sendEmail(
  smtp: SmtpSettings,
  id: string,
  mail: SendMailOptions,
  signal: AbortSignal,
): Promise<Sent> {
  const socket = connect({ host: smtp.host, port: smtp.port, signal }).on('error', () => {});
  try {
    const failure = await withTimeout({ after: CONNECTION_TIME_LIMIT }, (limit) =>
      once(socket, 'connect', { signal: limit }).then(
        () => undefined,
        (error) => (limit.aborted ? 'ETIMEDOUT' : codeOf(error)),
      ),
    );
    return failure ? { outcome: 'transient', error: failure } : await handOver(smtp, socket, id, mail);
  } finally {
    socket.destroy();
  }
}

async function handOver(smtp: SmtpSettings, socket: Socket, id: string, mail: SendMailOptions): Promise<Sent> {
  const transport = transportFor(smtp, socket);
  let isHandedOver = false;
  transport.use('stream', ({ message }, done) => {
    message?.processFunc((stream) =>
      stream.once('end', () => {
        isHandedOver = true;
      }),
    );
    done();
  });
  try {
    await transport.sendMail({ ...mail, from: smtp.from, messageId: messageIdOf(smtp, id) });
    return { outcome: 'accepted' };
  } catch (error) {
    const { responseCode, code } = error as { responseCode?: number; code?: string };
    if (!responseCode) return { outcome: isHandedOver ? 'unknown' : 'transient', error: codeOf(error) };
    // A refusal to connect, upgrade or log in is a fault of the settings, which can be mended, and not of the message.
    const isAboutMessage = code === 'EENVELOPE' || code === 'EMESSAGE';
    return {
      outcome: responseCode >= 500 && isAboutMessage ? 'permanent' : 'transient',
      error: `smtp_${responseCode}`,
    };
  } finally {
    transport.close();
  }
}

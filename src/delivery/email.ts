import { createTransport, type SendMailOptions } from 'nodemailer';
import { isLoopback, type SmtpSettings } from '../config/service.ts';
import { codeOf } from '../lifecycle/errors.ts';
import { readCredential } from '../secrets/credential.ts';
import { readNamedFile } from '../system/files.ts';
import type { Sent } from './channel.ts';

const IMPLICIT_TLS = 465;
const TIME_LIMITS = { connectionTimeout: 15_000, greetingTimeout: 15_000, socketTimeout: 120_000 };

export const messageIdOf = ({ from }: SmtpSettings, deliveryId: string): string =>
  `<${deliveryId}@${/@([\w.-]+)>?$/.exec(from)?.[1]}>`;

/** Throws if a file or variable that the settings name is missing. */
export function transportFor(smtp: SmtpSettings) {
  const { host, port, user, caFile, allowInsecure } = smtp;
  const needsTls = !allowInsecure && !isLoopback(host);
  return createTransport({
    host,
    port,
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

export async function sendEmail(smtp: SmtpSettings, id: string, mail: SendMailOptions): Promise<Sent> {
  const transport = transportFor(smtp);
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

import type { Stage, Unsent } from './channel.ts';

/** Codes of a login that is missing or refused, at whichever step they come (RFC 4954 §6). */
const LOGIN_CODES = [530, 534, 535, 538];
/** Gmail's daily limit; a bad sender; Microsoft's "send as", unauthenticated client, and limits of a tenant. */
const ACCOUNT_STATUS = /^(5\.4\.5|[45]\.1\.[78]|5\.1\.90|5\.2\.25[2-5]|5\.7\.(57|60|23[23]|705|708|750))$/;
/** Where a provider's code is the same as for a recipient's fault, only its words tell. */
const ACCOUNT_WORDS = [
  /SubmissionQuotaExceeded|SendAsDenied|OutboundSpam/,
  /\b(sending|submission|message|relay) (quota|limit|rate)\b.*\bexceeded|exceeded your .*\b(quota|limit)/,
  /Throttling failure|Sending (paused|suspended)|User .*is not authorized to perform|Maximum credits exceeded/,
  /Email address is not verified|verified Sender Identity|Sender address rejected|Client host rejected/,
  /relay(ing)? (access )?denied/,
].map(({ source }) => new RegExp(source, 'i'));
/** These blame the recipient or the message, whatever words follow: a bad address, a full mailbox, a size. */
const OWN_STATUS = /^[45]\.(1\.[1236]|2\.[23]|3\.4)$/;

/** What a server's refusal means. `command` is the one that it answered. */
export function readRefusal(code: number, reply: string, command: string | undefined, stage: Stage): Unsent {
  const smtpStatus = /^\d{3}[ -]#?([45]\.\d{1,3}\.\d{1,3})\b/.exec(reply)?.[1];
  // A reply may repeat an address, which must not pass for the server's words.
  const words = reply.slice(0, 1000).replace(/\S*@\S*/g, '');
  const isOfAccount =
    LOGIN_CODES.includes(code) ||
    ACCOUNT_STATUS.test(smtpStatus ?? '') ||
    ACCOUNT_WORDS.some((pattern) => pattern.test(words)) ||
    (command === 'MAIL FROM' && code !== 552);
  const pausesMail = stage === 'login' || (isOfAccount && !OWN_STATUS.test(smtpStatus ?? ''));
  const outcome = code >= 500 && !pausesMail ? 'permanent' : 'transient';
  return { outcome, error: `smtp_${code}`, smtpStatus, stage, pausesMail };
}

const ID_PATTERNS = [
  /queued as <?([^\s>]+)/i, // Postfix, SendGrid, Postmark and Mailpit
  /\bid=(\S+)/, // Exim
  /(\S+) - gsmtp$/, // Google
  /\bOK <([^\s>]+)>/i, // Microsoft 365
  /^250 Ok ([\da-f-]{20,})$/i, // SES
  /(\S+) Message accepted for delivery/, // Sendmail
];

/** The id that a server gives a message as it accepts it. */
export function providerIdIn(reply: string): string | undefined {
  const last = reply.trim().split('\n').at(-1)?.slice(0, 1000) ?? '';
  const id = ID_PATTERNS.map((pattern) => pattern.exec(last)?.[1]).find(Boolean);
  return id && /^(?!2\.\d\.\d$|250$)[\w.@=+/-]{3,255}$/.test(id) ? id : undefined;
}

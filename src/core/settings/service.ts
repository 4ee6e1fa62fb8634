import * as z from 'zod';
import { count, duration, flag, path, size } from './amounts.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);
export const httpUrl = z.url({ protocol: /^https?$/, error: 'expected an http or https URL' });
export const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'expected the name of an environment variable');

export const tlsSchema = z.strictObject({ certificateFile: path, keyFile: path });

const mailbox = z.string().regex(/^[^\r\n]*@[\w.-]+>?$/, 'expected an address, or "Name <address>"');

const oauthSchema = z
  .strictObject({
    provider: z.enum(['microsoft', 'google']),
    tenantId: z
      .string()
      .regex(/^\w[\w.-]*$/, "expected the directory's id or domain")
      .optional(),
    clientId: z.string().min(1).optional(),
    clientSecretFile: path.optional(),
    clientSecretEnv: variable.optional(),
    refreshTokenFile: path.optional(),
    refreshTokenEnv: variable.optional(),
    serviceAccountFile: path.optional(),
    tokenUrl: httpUrl
      .refine(
        (url) => !URL.canParse(url) || new URL(url).protocol === 'https:' || isLoopback(new URL(url).hostname),
        'expected an https URL',
      )
      .optional(),
  })
  .superRefine((oauth, context) => {
    const hasClient = oauth.clientId && (oauth.clientSecretFile ?? oauth.clientSecretEnv);
    const refreshToken = oauth.refreshTokenFile ?? oauth.refreshTokenEnv;
    if (oauth.provider === 'microsoft' && (!oauth.tenantId || !hasClient || refreshToken || oauth.serviceAccountFile))
      context.addIssue('Microsoft takes tenantId, clientId, and clientSecretFile or clientSecretEnv');
    if (oauth.provider === 'google' && !oauth.serviceAccountFile && !(hasClient && refreshToken))
      context.addIssue('Google takes serviceAccountFile, or clientId with a client secret and a refresh token');
  });

export const smtpSchema = z
  .strictObject({
    host: z.string().min(1),
    /** 465 starts with TLS, and any other is upgraded to it. */
    port: count(1, 65535).default(587),
    from: mailbox,
    replyTo: mailbox.optional(),
    user: z.string().min(1).optional(),
    passwordFile: path.optional(),
    passwordEnv: variable.optional(),
    oauth: oauthSchema.optional(),
    caFile: path.optional(),
    allowInsecure: flag.default(false),
    maxAttachmentSize: size.prefault('15MB'),
    ehloName: z
      .string()
      .regex(/^([\w.-]+|\[[\w.:]+\])$/, 'expected a host name such as "mail.example.com"')
      .optional(),
    /** Of all processes together. More than the provider allows gets sends refused. */
    connections: count(1, 1000).optional(),
    /** Mails a minute, of all processes together. */
    rateLimit: count(1, 1_000_000).optional(),
    snsTopics: z
      .array(z.string().regex(/^arn:aws[a-z-]*:sns:[a-z\d-]+:\d{12}:[\w-]+$/, "expected a topic's ARN"))
      .optional(),
  })
  .refine(({ oauth, user }) => !oauth || user, {
    path: ['user'],
    error: 'OAuth needs the address of the mailbox that sends',
  });

const mailboxLogin = z.strictObject({
  passwordFile: path.optional(),
  passwordEnv: variable.optional(),
  oauth: oauthSchema.optional(),
  caFile: path.optional(),
  interval: duration(1).prefault('1m'),
});

export const imapSchema = mailboxLogin.extend({ maxMailSize: size.prefault('64MiB') });
export const bouncesSchema = mailboxLogin.extend({
  url: z.string().regex(/^imaps:\/\//i, 'expected imaps://user@host/FOLDER'),
});

const network = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);

export const webhooksSchema = z.strictObject({
  allowPrivate: z
    .union([flag, z.array(network)], { error: 'expected true, or a list of addresses such as "10.0.0.0/8"' })
    .default(false),
  allowInsecure: flag.default(false),
});

export type MailboxSettings = z.output<typeof mailboxLogin>;
export type OAuthSettings = z.output<typeof oauthSchema>;
export type SmtpSettings = z.output<typeof smtpSchema>;
export type WebhookSettings = z.output<typeof webhooksSchema>;

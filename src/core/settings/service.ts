import * as z from 'zod';
import { count, flag, path, size } from './amounts.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);
export const httpUrl = z.url({ protocol: /^https?$/, error: 'expected an http or https URL' });
export const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'expected the name of an environment variable');

export const tlsSchema = z.strictObject({ certificateFile: path, keyFile: path });

export const smtpSchema = z.strictObject({
  host: z.string().min(1),
  /** 465 starts with TLS, and any other is upgraded to it. */
  port: count(1, 65535).default(587),
  from: z.string().regex(/^[^\r\n]*@[\w.-]+>?$/, 'expected an address, or "Name <address>"'),
  user: z.string().min(1).optional(),
  passwordFile: path.optional(),
  passwordEnv: variable.optional(),
  caFile: path.optional(),
  allowInsecure: flag.default(false),
  maxAttachmentSize: size.prefault('15MB'),
});

const network = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);

export const webhooksSchema = z.strictObject({
  allowPrivate: z
    .union([flag, z.array(network)], { error: 'expected true, or a list of addresses such as "10.0.0.0/8"' })
    .default(false),
  allowInsecure: flag.default(false),
});

export type SmtpSettings = z.output<typeof smtpSchema>;
export type WebhookSettings = z.output<typeof webhooksSchema>;

import * as z from 'zod';
import { normalised } from '../pdf/forms/names.ts';
import { duration } from '../settings/amounts.ts';
import { httpUrl } from '../settings/service.ts';
import { level } from '../settings/settings.ts';
import { secretSchema } from '../settings/signers.ts';

export const MOST = 1000;

export const text = z.string().max(10_000).overwrite(normalised);

export const label = z.string().overwrite(normalised).min(1).max(200);

const keyPart = z.union([label, z.int().transform(String)]);

export const key = z.union([keyPart.transform((part) => [part]), z.array(keyPart).min(1).max(16)], {
  error: 'expected a string of 1 to 200 characters, or an array of 1 to 16 such strings and integers',
});

export const count = z.int().min(1);

export const outputName = label
  .overwrite((name) => name.replace(/\.pdf$/i, ''))
  .regex(/^[^./\\:*?"<>|\n][^/\\:*?"<>|\n]*$/, 'expected a file name, without a folder or any of \\ / : * ? " < > |')
  .refine((name) => Buffer.byteLength(name) <= 200, 'expected at most 200 bytes');

/** A configured secret's name, a file or variable, or the password itself. */
export const secret = z.union(
  [
    label,
    z.strictObject({ secret: label }).transform(({ secret }) => secret),
    secretSchema,
    z.strictObject({ password: z.string().min(1) }),
  ],
  {
    error: 'expected the name of a secret, { "file": … }, { "env": … } or { "password": … }',
  },
);

const appearance = z.strictObject({
  page: count.optional(),
  box: z.tuple([z.number(), z.number(), z.number().positive(), z.number().positive()]).optional(),
});

export const signatureSchema = z.strictObject({
  signer: label.optional(),
  level: level.optional(),
  certify: z.union([z.boolean(), z.literal([1, 2, 3])]).optional(),
  reason: text.optional(),
  location: text.optional(),
  appearance: z.union([z.boolean(), appearance]).optional(),
});

const receiving = { outputs: z.array(outputName).min(1).max(MOST).optional(), required: z.boolean().optional() };

/** An address as mail servers take it: a domain such as müller.de becomes xn--mller-kva.de (UTS #46). */
export function asciiAddress(address: string): string {
  return address.replace(/(?<=@)[\p{L}\p{M}\p{N}.-]+$/u, (domain) =>
    /^\p{ASCII}+$/u.test(domain) || !URL.canParse(`http://${domain}`) ? domain : new URL(`http://${domain}`).hostname,
  );
}

export const webhookAddress = httpUrl.max(2000);

export const emailAddress = z
  .string()
  .trim()
  .max(254, { abort: true })
  .refine((address) => z.regexes.html5Email.test(asciiAddress(address)) && asciiAddress(address).length <= 254, {
    error: ({ input }) =>
      /^[^@]*\P{ASCII}[^@]*@/u.test(String(input))
        ? 'expected one email address, with only ASCII before the @'
        : 'expected one email address',
  })
  .meta({ format: 'idn-email' });

export const recipientSchema = z.discriminatedUnion('channel', [
  z.strictObject({
    channel: z.literal('email'),
    address: emailAddress,
    name: label.optional(),
    subject: label.optional(),
    message: text.optional(),
    downloadName: label.optional(),
    attach: z.boolean().optional(),
    remindAfter: duration(365).optional(),
    ...receiving,
  }),
  z.strictObject({ channel: z.literal('webhook'), address: webhookAddress, ...receiving }),
]);

/** What packets and seals have in common. */
export const handling = {
  recipients: z.array(recipientSchema).max(100).optional(),
  deadline: z
    .union([z.iso.datetime({ offset: true }), duration(3650)], {
      error: 'expected a duration such as "2h", or a time with its zone',
    })
    .optional(),
  remindAfter: duration(365).optional(),
  subjects: z.array(keyPart).max(100).optional(),
  supersedes: key.optional(),
  withdraw: z.boolean().optional(),
  retention: label.optional(),
  reference: z.string().max(1000).optional(),
};

export type SecretRef = z.output<typeof secret>;

export type SignatureChoice = z.output<typeof signatureSchema>;

export type SignatureInput = z.input<typeof signatureSchema>;

export type Recipient = z.output<typeof recipientSchema>;

import * as z from 'zod';
import { path } from './amounts.ts';
import { isLoopback, variable } from './service.ts';

// A password, PIN or token is never written here: a setting names the file or the variable that holds it.
// Every setting called `file` or `module`, or ending in `File`, is a path.

const label = z.string().min(1);
const vaultPath = z
  .string()
  .refine((given) => given.split('/').every((part) => !/^\.{0,2}$/.test(part)), 'expected names joined by "/"');

function oneSourceOf(secret: string, need: 'required' | 'optional') {
  const names = [`${secret}File`, `${secret}Env`];
  return (config: Record<string, unknown>, context: z.RefinementCtx) => {
    const given = names.filter((name) => config[name] !== undefined).length;
    if (given > 1) context.addIssue(`expected ${names.join(' or ')}, not both`);
    if (given === 0 && need === 'required') context.addIssue(`expected ${names.join(' or ')}`);
  };
}

const password = { passwordFile: path.optional(), passwordEnv: variable.optional() };

const pkcs12 = z
  .strictObject({ type: z.literal('pkcs12'), file: path, ...password })
  .superRefine(oneSourceOf('password', 'optional'));

const pem = z
  .strictObject({ type: z.literal('pem'), keyFile: path, certificateFile: path, ...password })
  .superRefine(oneSourceOf('password', 'optional'));

export const decryptKeySchema = z
  .strictObject({ file: path, ...password })
  .superRefine(oneSourceOf('password', 'optional'));

const pkcs11 = z
  .strictObject({
    type: z.literal('pkcs11'),
    module: path,
    token: label,
    key: label,
    pinFile: path.optional(),
    pinEnv: variable.optional(),
    certificateFile: path.optional(),
  })
  .superRefine(oneSourceOf('pin', 'required'));

const vault = z.strictObject({
  type: z.literal('vault'),
  key: z.string().regex(/^\w[\w.@-]*$/, 'expected the name of a Transit key'),
  mount: vaultPath.default('transit'),
  certificateFile: path,
});

export const signerSchema = z.discriminatedUnion('type', [pkcs12, pem, pkcs11, vault]);

export const hashicorpSchema = z
  .strictObject({
    url: z.string(),
    tokenFile: path.optional(),
    tokenEnv: variable.optional(),
    namespace: z
      .string()
      .regex(/^[!-~]+$/, 'expected the path of a namespace')
      .optional(),
    allowInsecure: z.boolean().optional(),
  })
  .superRefine(oneSourceOf('token', 'required'))
  .superRefine(({ url, allowInsecure }, context) => {
    const message = faultInUrl(url, allowInsecure);
    if (message) context.addIssue({ code: 'custom', path: ['url'], message });
  });

function faultInUrl(given: string, allowInsecure = false): string | undefined {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return 'expected a URL such as "https://vault.example.org:8200"';
  if (url.username || url.password || url.search || url.hash) return 'expected a URL without credentials or a query';
  if (url.protocol === 'https:' || isLoopback(url.hostname) || allowInsecure) return undefined;
  return 'expected https, since plain HTTP shows the token to the network (allowInsecure waives this)';
}

export const secretSchema = z.union(
  [
    z.strictObject({ file: path }),
    z.strictObject({ env: variable }),
    z.strictObject({ vault: vaultPath.includes('/', 'expected "mount/path"'), field: label }),
  ],
  { error: 'expected { "file": PATH }, { "env": NAME } or { "vault": "mount/path", "field": NAME }' },
);

export type SignerConfig = z.output<typeof signerSchema>;
export type SignerConfigOf<Type> = Extract<SignerConfig, { type: Type }>;
export type HashicorpConfig = z.output<typeof hashicorpSchema>;
export type SecretConfig = z.output<typeof secretSchema>;

/** The environment variables that hold these configurations' secrets. Child processes must not inherit them. */
export function variablesNamedBy(...configs: (object | undefined)[]): string[] {
  const names = configs
    .flatMap((config) => Object.entries(config ?? {}))
    .flatMap(([setting, name]) => (/^env$|Env$/.test(setting) && typeof name === 'string' ? [name] : []));
  return [...new Set(names)];
}

import * as z from 'zod';
import { duration, path } from './amounts.ts';
import { httpUrl, isLoopback, variable } from './service.ts';

const issuer = httpUrl.refine(
  (url) => !URL.canParse(url) || new URL(url).protocol === 'https:' || isLoopback(new URL(url).hostname),
  'expected an https URL',
);

export const oidcSchemaWith = (tenant: z.ZodString) =>
  z.strictObject({
    issuer,
    clientId: z.string().min(1),
    clientSecretFile: path.optional(),
    clientSecretEnv: variable.optional(),
    scopes: z.array(z.string().regex(/^[!-~]+$/, 'expected one scope, without spaces')).default(['profile']),
    groupsClaim: z.string().min(1).default('groups'),
    /** The first that a person is in decides. */
    groups: z
      .array(
        z.strictObject({
          group: z.string().min(1),
          tenant: tenant.optional(),
          role: z.enum(['submitter', 'operator', 'auditor', 'admin']),
        }),
      )
      .min(1, 'expected at least one group, or nobody can sign in'),
    sessionLifetime: duration(30).prefault('8h'),
  });

export type OidcSettings = z.output<ReturnType<typeof oidcSchemaWith>>;

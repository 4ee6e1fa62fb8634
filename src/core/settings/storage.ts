import * as z from 'zod';
import { isLoopback } from './service.ts';

const S3_PARAMETERS = ['endpoint', 'region', 'allowInsecure'];

export const databaseUrl = z
  .string()
  .regex(/^postgres(ql)?:\/\//, 'expected a URL such as "postgres://user@host/database"');

export const s3Url = z.string().superRefine((given, context) => {
  const fault = faultIn(given);
  if (fault) context.addIssue(fault);
});

function faultIn(given: string): string | undefined {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.protocol !== 's3:' || !url.hostname || url.port)
    return 'expected a URL such as "s3://bucket/prefix?endpoint=https://store.example.org"';
  const unknown = [...url.searchParams.keys()].find((name) => !S3_PARAMETERS.includes(name));
  if (unknown) return `expected only the parameters ${S3_PARAMETERS.join(', ')}`;
  const endpoint = url.searchParams.get('endpoint');
  if (endpoint === null) return undefined;
  if (!/^https?:/.test(endpoint) || !URL.canParse(endpoint)) return 'expected an http or https URL as the endpoint';
  const isWaived = url.searchParams.get('allowInsecure') === 'true' || isLoopback(new URL(endpoint).hostname);
  return endpoint.startsWith('https:') || isWaived
    ? undefined
    : 'expected an https endpoint (allowInsecure=true waives this)';
}

/** Without credentials in the URL, the AWS SDK looks for them in its usual places. */
export function bucketOf(given: string) {
  const { hostname, pathname, searchParams, username, password } = new URL(given);
  const folders = decodeURIComponent(pathname).split('/').filter(Boolean);
  return {
    bucket: hostname,
    prefix: folders.map((folder) => `${folder}/`).join(''),
    endpoint: searchParams.get('endpoint') ?? undefined,
    region: searchParams.get('region') ?? undefined,
    credentials: username
      ? { accessKeyId: decodeURIComponent(username), secretAccessKey: decodeURIComponent(password) }
      : undefined,
  };
}

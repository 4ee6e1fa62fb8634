import * as z from 'zod';
import { withTimeout } from '../../core/abort.ts';
import { codeOf, type ErrorClass, JobError, orUndefined, UsageError } from '../../core/errors.ts';
import type { HashicorpConfig } from '../../core/settings/signers.ts';
import { readCredential } from '../system/credential.ts';
import { asOutage } from '../system/outage.ts';

const TIME_LIMIT_MS = 30_000;
/** For a request whose only use is to tell whether Vault serves. */
export const PROBE_LIMIT_MS = 5000;
/** Besides 5xx: a replica that is behind, a rate limit, and a standby that cannot serve. */
const PASSING_STATUSES = [412, 429, 472, 473];
/** Some releases answer so where others send data, as when a key is rotated. */
const NO_CONTENT = 204;

const membersSchema = z.record(z.string(), z.unknown());

export interface HashicorpRequest<Data> {
  /** What follows `/v1/`. */
  path: string;
  /** Makes it a POST. */
  body?: object;
  /** The shape of the answer's `data`. */
  expect: z.ZodType<Data>;
  /** The member of the answer to read in place of `data`. */
  part?: 'auth';
  /** In milliseconds. Default: 30 seconds. */
  timeLimit?: number | undefined;
  signal?: AbortSignal | undefined;
}

export class HashicorpRefusal extends JobError {
  readonly status: number;

  constructor(errorClass: ErrorClass, reason: string, status: number) {
    super(errorClass, reason);
    this.status = status;
  }
}

/** A HashiCorp Vault server. An outage or a refused token is thrown as `unavailable`, and a wrong request as `internal`. */
export interface HashicorpClient {
  /** The setting on whose behalf it asks, for errors. */
  readonly setting: string;
  ask<Data>(request: HashicorpRequest<Data>): Promise<Data>;
}

interface Answer {
  status: number;
  json: unknown;
}

export function hashicorpClient(setting: string, server: HashicorpConfig | undefined): HashicorpClient {
  if (!server) throw new UsageError(`${setting} is kept in Vault, but vaultServer is not set. Give its url and token.`);
  readToken(server);
  return {
    setting,
    async ask(request) {
      const token = currentToken(server);
      const answer = await send(server, token, request).catch((error) => {
        request.signal?.throwIfAborted();
        throw unreachable(setting, server, error);
      });
      if (answer.status !== 200 && answer.status !== NO_CONTENT) throw refusal(setting, request.path, answer, token);
      const members = answer.status === NO_CONTENT ? {} : membersSchema.safeParse(answer.json).data;
      const parsed = members && request.expect.safeParse(members[request.part ?? 'data']);
      if (parsed?.success) return parsed.data;
      const reason = `${setting}: the answer for ${request.path} is not what Vault gives. Check it, and vaultServer.url.`;
      throw new JobError('internal', reason);
    },
  };
}

function readToken(server: HashicorpConfig): string {
  const { setting, value = '' } = readCredential('vaultServer', 'token', server);
  // fetch would quote an unfit header in its error.
  if (!/^[!-~]+$/.test(value.trim())) throw new UsageError(`${setting}: it does not hold a Vault token.`);
  return value.trim();
}

/** An agent replaces the file as it renews the token, and may be caught halfway. */
export function currentToken(server: HashicorpConfig): string {
  try {
    return readToken(server);
  } catch (error) {
    return asOutage(error);
  }
}

async function send(server: HashicorpConfig, token: string, request: HashicorpRequest<unknown>): Promise<Answer> {
  const { path, body, signal, timeLimit = TIME_LIMIT_MS } = request;
  const url = `${server.url.replace(/\/+$/, '')}/v1/${path.split('/').map(encodeURIComponent).join('/')}`;
  return withTimeout({ after: timeLimit, signal }, async (limit) => {
    const response = await fetch(url, {
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
      headers: {
        'x-vault-request': 'true',
        'x-vault-token': token,
        ...(server.namespace && { 'x-vault-namespace': server.namespace }),
      },
      // fetch would carry the token's header to wherever a redirect points.
      redirect: 'manual',
      signal: limit,
    });
    const text = await response.text();
    return { status: response.status, json: orUndefined(() => JSON.parse(text)) };
  });
}

function unreachable(setting: string, { url }: HashicorpConfig, error: unknown): JobError {
  const why = error instanceof TypeError ? codeOf(error.cause) : 'no answer in time';
  return new JobError(
    'unavailable',
    `${setting}: cannot reach Vault at ${url} (${why}). Check it, and vaultServer.url.`,
    { cause: error },
  );
}

function refusal(setting: string, path: string, answer: Answer, token: string): JobError {
  const { status } = answer;
  const errors = z.object({ errors: z.array(z.string()) }).safeParse(answer.json).data?.errors ?? [];
  const words = [status, ...errors].join(' ').replaceAll(token, '…').replace(/\s+/g, ' ').trim().slice(0, 200);
  const fail = (errorClass: 'unavailable' | 'internal', advice: string) =>
    new HashicorpRefusal(errorClass, `${setting}: Vault answered "${words}" for ${path}. ${advice}`, status);
  if (status >= 500 || PASSING_STATUSES.includes(status))
    return fail('unavailable', 'Check that it is up and unsealed.');
  if (status >= 300 && status < 400) {
    return fail('unavailable', 'Redirects are not followed: point vaultServer.url at the active server.');
  }
  // Vault answers the same for an expired token as for a missing right, and either is mended while the jobs wait.
  if (status === 403)
    return fail(
      'unavailable',
      "Check vaultServer's token: it may have expired, or its policy may not allow this path.",
    );
  return fail('internal', status === 404 ? 'Check that it exists.' : 'Check the setting.');
}

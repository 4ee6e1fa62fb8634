import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { hasZodFastifySchemaValidationErrors } from 'fastify-type-provider-zod';
import type { Problem } from '../core/api/resources.ts';
import { classify, codeOf, JobError, kindOf, UsageError } from '../core/errors.ts';
import { NotVerified } from '../core/evidence/verifier.ts';
import { Mistakes, mistakeOf } from '../core/json.ts';
import { type Objection, Refusal } from '../core/refusal.ts';
import { traceOf } from './log.ts';

const STATUSES: Record<Objection, number> = {
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  gone: 410,
  too_large: 413,
  invalid: 422,
  busy: 429,
};
const RETRY_AFTER = 5;
/** So much of a refused request is read and dropped, so that a client that is still sending gets to see the answer. */
const DRAINED_BYTES = 32 * 2 ** 20;

type Facts = Omit<Problem, 'type' | 'title'>;

const UNREADABLE: Record<string, Facts> = {
  ERR_HTTP_REQUEST_TIMEOUT: {
    status: 408,
    detail: 'The request took too long. Send it again, or raise uploadTimeLimit.',
  },
  HPE_HEADER_OVERFLOW: { status: 431, detail: 'The URL and headers are too long. Shorten them.' },
};

export function factsOf(error: unknown): Facts {
  if (error instanceof Refusal) return { status: STATUSES[error.objection], detail: error.message, jobId: error.jobId };
  if (error instanceof NotVerified) return { status: 409, detail: error.message };
  if (error instanceof Mistakes) return { status: 400, detail: error.message, errors: error.mistakes };
  if (error instanceof UsageError) return { status: 400, detail: error.message };
  if (hasZodFastifySchemaValidationErrors(error)) {
    const mistakes = error.validation.map(({ instancePath, message = '' }) => {
      const path = instancePath
        .split('/')
        .filter(Boolean)
        .map((step) => (/^\d+$/.test(step) ? Number(step) : step));
      return mistakeOf({ path, message });
    });
    return factsOf(new Mistakes(`The ${error.validationContext ?? 'request'}`, mistakes));
  }
  const { errorClass, reason } = classify(error);
  if (kindOf(errorClass) === 'transient') return { status: 503, detail: reason };
  if (error instanceof JobError && errorClass !== 'internal')
    return { status: errorClass === 'limit_exceeded' ? 413 : 422, detail: reason };
  if (codeOf(error) === 'FST_ERR_CTP_INVALID_MEDIA_TYPE')
    return { status: 415, detail: 'Send "Content-Type: application/json", or multipart/form-data with files.' };
  const { statusCode = 500, message } = error as FastifyError;
  return statusCode < 500
    ? { status: statusCode, detail: message }
    : { status: 500, detail: 'An unexpected error occurred. It is in the log.' };
}

/** Does all that a failure calls for, short of answering. */
export function prepareFailure(error: unknown, request: FastifyRequest, reply: FastifyReply): Facts {
  const facts = factsOf(error);
  const { status } = facts;
  if (status >= 500) request.log.error(traceOf(error), 'request failed');
  if ((status === 429 || status === 503) && !reply.hasHeader('retry-after')) reply.header('retry-after', RETRY_AFTER);
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  drain(request);
  return facts;
}

export function answerProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const facts = prepareFailure(error, request, reply);
  return reply.code(facts.status).type('application/problem+json').send(textOf(facts));
}

/** For what Node refuses before there is a request to reply to. */
export function answerUnreadable(error: Error, socket: Socket, page?: { headers: object; body: string }): void {
  const facts = UNREADABLE[codeOf(error) ?? ''] ?? { status: 400, detail: 'The request is not well-formed HTTP.' };
  const { headers, body } = page ?? { headers: { 'content-type': 'application/problem+json' }, body: textOf(facts) };
  const lines = Object.entries({ connection: 'close', 'content-length': Buffer.byteLength(body), ...headers });
  const head = lines.map(([name, value]) => `${name}: ${value}\r\n`).join('');
  if (socket.writable) socket.write(`HTTP/1.1 ${facts.status} ${STATUS_CODES[facts.status]}\r\n${head}\r\n${body}`);
  socket.destroy();
}

const textOf = (facts: Facts) =>
  JSON.stringify({ type: 'about:blank', title: STATUS_CODES[facts.status] ?? 'Error', ...facts } satisfies Problem);

function drain({ raw }: FastifyRequest): void {
  let dropped = 0;
  raw
    .unpipe()
    .on('data', ({ length }: Buffer) => {
      dropped += length;
      if (dropped > DRAINED_BYTES && !raw.isPaused()) {
        raw.pause();
        setTimeout(() => raw.destroy(), 1000).unref();
      }
    })
    .resume();
}

export const httpError = (statusCode: number, message: string): Error =>
  Object.assign(new Error(message), { statusCode });

import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import * as z from 'zod';
import type { Job } from '../adapters/database/schema.ts';
import { problem } from '../core/api/resources.ts';
import type { Role } from '../core/model.ts';
import type { Context } from '../engine/context.ts';
import type { Bearer } from '../features/access/tokens.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call the route. Every route says. */
    roles?: readonly Role[] | 'anyone';
  }
  interface FastifyInstance {
    /** Throws a 429 once the request's address has failed too often. */
    countFailedSignIn(request: FastifyRequest, reply: FastifyReply): Promise<void>;
  }
  interface FastifyRequest {
    bearer: Bearer;
    /** Under /v1/jobs/:id, the job that the path names. */
    job: Job;
  }
}

export type App = FastifyInstance<Server, IncomingMessage, ServerResponse, FastifyBaseLogger, ZodTypeProvider>;

/** What the routes work with. */
export interface RouteContext {
  context: Context;
  /** What links start with. */
  url(): string;
  isDraining(): boolean;
}

export const READERS = ['submitter', 'operator', 'auditor', 'admin'] as const;
export const SUBMITTERS = ['submitter', 'admin'] as const;
export const OPERATORS = ['operator', 'admin'] as const;
export const OVERSEERS = ['operator', 'auditor', 'admin'] as const;
export const AUDITORS = ['auditor', 'admin'] as const;
export const ADMINS = ['admin'] as const;

/**
 * A route's options: who may call it, and its schemas, from which its OpenAPI description is made.
 * The lowest of its responses' statuses is the one that it answers with, unless it sets another.
 */
export function route<const Schema extends { response?: object }>(
  roles: readonly Role[] | 'anyone',
  tag: string,
  summary: string,
  schema: Schema,
) {
  const access =
    roles === 'anyone' ? { security: [] } : { description: `Roles: ${roles.join(', ')}.`, 'x-roles': roles };
  const failure = {
    description: 'A problem, per RFC 9457',
    content: { 'application/problem+json': { schema: problem } },
  };
  const described = { tags: [tag], summary, ...access, ...schema, response: { ...schema.response, '4xx': failure } };
  const [status = 200] = Object.keys(schema.response ?? {}).map(Number);
  const preHandler = async (_: unknown, reply: { code(status: number): unknown }) => void reply.code(status);
  return { config: { roles }, schema: described as Schema, ...(status !== 200 && { preHandler }) };
}

export const byId = z.object({ id: z.string().max(100) });
export const idempotent = z.looseObject({ 'idempotency-key': z.string().min(1).max(255).optional() });
export const fileResponse = (description: string, type: string) => ({
  description,
  content: { [type]: { schema: z.any().meta({ type: 'string', format: 'binary' }) } },
});
export const pdfResponse = fileResponse('A PDF', 'application/pdf');

/** `found` has one more than `limit` if there is another page. */
export function paged<Row>(
  found: Row[],
  limit: number,
  cursorOf: (row: Row) => string | number,
): [Row[], string | null] {
  const last = found.length > limit ? found[limit - 1] : undefined;
  return [found.slice(0, limit), last === undefined ? null : String(cursorOf(last))];
}

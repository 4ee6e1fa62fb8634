import cors from '@fastify/cors';
import type { App, RouteContext } from './app.ts';

/** Lets pages of `allowedOrigins` call the API. It must precede the token's check, so that a page can read a 401 too. */
export async function allowOrigins(app: App, { context }: RouteContext): Promise<void> {
  const { allowedOrigins } = context.settings;
  if (allowedOrigins.length === 0) return;
  await app.register(cors, {
    origin: allowedOrigins,
    methods: ['GET', 'HEAD', 'POST', 'DELETE'],
    allowedHeaders: ['authorization', 'content-type', 'idempotency-key', 'range', 'if-range'],
    exposedHeaders: ['retry-after', 'location', 'etag', 'content-disposition', 'content-range', 'accept-ranges'],
    strictPreflight: false,
    maxAge: 600,
  });
}

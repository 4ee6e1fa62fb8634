import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { App } from '../app.ts';

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/main.js', 'main.js', 'text/javascript'],
  ['/main.css', 'main.css', 'text/css'],
  ['/runbook', 'runbook.html', 'text/html'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

/** The page holds a token, so it may run only its own script, reach only this origin, and never parse text as HTML. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  // A preview is a PDF that the page has fetched, shown by the browser's own viewer.
  'frame-src blob:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** Anyone may have these files, which hold no data. The page gets that from the API, with a token. */
export function dashboardRoutes(app: App): void {
  const { resolve } = createRequire(import.meta.url);
  for (const [url, name, type] of FILES) {
    app.get(url, { config: { roles: 'anyone' }, schema: { hide: true } }, async (_, reply) => {
      const content = await readFile(resolve(`#dashboard/${name}`));
      return reply.type(`${type}; charset=utf-8`).header('content-security-policy', POLICY).send(content);
    });
  }
}

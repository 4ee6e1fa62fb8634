import { buffer } from 'node:stream/consumers';
import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { keyOperations } from '../../app/keys.ts';
import { newEndpoint, newToken } from '../../core/api/requests.ts';
import { endpoint, template, token } from '../../core/api/resources.ts';
import { classify, UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { fieldsUsedBy } from '../../core/pdf/brand/design.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Caller } from '../../engine/caller.ts';
import { tokenOperations } from '../../features/access/tokens.ts';
import { webhookOperations } from '../../features/delivery/endpoint-operations.ts';
import { templateOperations } from '../../features/templates/operations.ts';
import { LARGEST, MOST_FONTS, templateSchema } from '../../features/templates/schema.ts';
import { ADMINS, type App, AUDITORS, byId, pdfResponse, READERS, type RouteContext, route } from '../app.ts';
import { readForm } from '../form.ts';
import { formOf } from '../openapi.ts';

/** A request names no file, so these come as parts of the form. */
const templateFields = templateSchema.omit({ logo: true, font: true, fonts: true });
const EXAMPLE = {
  json: { name: 'example', version: 1, owner: 'The office', reviewBy: '2099-01-01' },
  required: ['template'],
};
const PARTS = {
  logo: 'PNG or JPEG',
  font: 'TTF, OTF or TTC',
  fonts: 'The same. It can be repeated, in order of preference',
};

export function templateRoutes(app: App, { context }: RouteContext): void {
  const templatesOf = (caller: Caller) => templateOperations(context, caller, false);
  const find = ({ tenant }: Caller, reference: string) =>
    context.templates.find(tenant, reference).catch((error) => {
      if (classify(error).errorClass !== 'validation_failed') throw error;
      throw new Refusal('This tenant has no such template. GET /v1/templates lists them.', 'not_found', undefined, {
        cause: error,
      });
    });

  const adding = {
    ...formOf('template', templateFields, PARTS, EXAMPLE),
    response: { 201: template },
  };
  app.post(
    '/v1/templates',
    route(ADMINS, 'Templates', 'Add a version of a template. Without files, it can be plain JSON', adding),
    async (request) => templatesOf(request.bearer).add(await readTemplate(request)),
  );

  const drafting = { ...formOf('template', templateFields, PARTS, EXAMPLE), response: { 200: pdfResponse } };
  app.post(
    '/v1/templates/previews',
    route(ADMINS, 'Templates', 'Draw a template without adding it', drafting),
    async (request, reply) =>
      reply.type('application/pdf').send(await templatesOf(request.bearer).preview(await readTemplate(request))),
  );

  app.get(
    '/v1/templates',
    route(READERS, 'Templates', 'List every version', {
      response: { 200: z.object({ templates: z.array(template) }) },
    }),
    async ({ bearer }) => ({ templates: await templatesOf(bearer).list() }),
  );

  const drawing = {
    params: z.object({ reference: z.string().describe('NAME@VERSION') }),
    response: { 200: pdfResponse },
  };
  app.get(
    '/v1/templates/:reference/preview',
    route(READERS, 'Templates', 'Draw a template on empty pages', drawing),
    async ({ bearer, params: { reference } }, reply) => {
      await find(bearer, reference);
      return reply.type('application/pdf').send(await templatesOf(bearer).preview(reference));
    },
  );

  const listing = { params: drawing.params, response: { 200: z.object({ placeholders: z.array(z.string()) }) } };
  app.get(
    '/v1/templates/:reference/placeholders',
    route(READERS, 'Templates', 'List the placeholders of a template that a packet can fill', listing),
    async ({ bearer, params: { reference } }) => {
      const { design } = await context.templates.look((await find(bearer, reference)).digest);
      return { placeholders: fieldsUsedBy(design) };
    },
  );
}

export function accessRoutes(app: App, { context }: RouteContext): void {
  app.post(
    '/v1/tokens',
    route(ADMINS, 'Access', 'Make a token, which is shown only once', {
      body: newToken,
      response: { 201: token.extend({ token: z.string() }) },
    }),
    ({ bearer, body }) => tokenOperations(context, bearer).create(body),
  );
  app.get(
    '/v1/tokens',
    route(AUDITORS, 'Access', 'List tokens', { response: { 200: z.object({ tokens: z.array(token) }) } }),
    async ({ bearer }) => ({ tokens: await tokenOperations(context, bearer).list() }),
  );
  app.delete(
    '/v1/tokens/:id',
    route(ADMINS, 'Access', 'Revoke a token', { params: byId, response: { 200: token } }),
    ({ bearer, params }) => tokenOperations(context, bearer).revoke(params.id),
  );
  app.get(
    '/v1/me',
    route([...READERS, 'provider'], 'Access', 'Whose token this is', {
      response: { 200: token.pick({ id: true, tenant: true, role: true }) },
    }),
    ({ bearer }) => bearer,
  );

  const keys = z.object({ evidence: z.string(), certificates: z.string() });
  app.get(
    '/v1/keys',
    route(READERS, 'Access', "The evidence's public keys and the built-in signer's certificates, as PEM", {
      response: { 200: keys },
    }),
    async () => ({
      evidence: await keyOperations(context).export(),
      certificates: await keyOperations(context).certificate(),
    }),
  );
}

export function webhookRoutes(app: App, { context }: RouteContext): void {
  const adding = { body: newEndpoint, response: { 201: endpoint.extend({ secret: z.string() }) } };
  app.post(
    '/v1/webhooks',
    route(ADMINS, 'Delivery', "Add an endpoint that is told of every job's outcome", adding),
    ({ bearer, body }) => webhookOperations(context, bearer).add(body.url, body),
  );
  const listing = z.object({
    webhooks: z.array(endpoint),
    secret: z.string().describe("Signs what goes to a recipient's URL that is no endpoint"),
  });
  app.get(
    '/v1/webhooks',
    route(ADMINS, 'Delivery', 'List endpoints', { response: { 200: listing } }),
    async ({ bearer }) => {
      const webhooks = webhookOperations(context, bearer);
      return { webhooks: await webhooks.list(), secret: webhooks.secret() };
    },
  );
  app.delete(
    '/v1/webhooks/:id',
    route(ADMINS, 'Delivery', 'Remove an endpoint', { params: byId, response: { 204: z.null() } }),
    ({ bearer, params }) => webhookOperations(context, bearer).remove(params.id),
  );
}

async function readTemplate(request: FastifyRequest) {
  const parse = (json: unknown) => parseWith(templateFields, json, 'The template');
  const { value, files } = request.isMultipart()
    ? await readForm(request, {
        field: 'template',
        parse,
        take: buffer,
        limits: { files: 2 + MOST_FONTS, fileBytes: LARGEST.font, totalBytes: LARGEST.logo + LARGEST.fonts },
      })
    : { value: parse(request.body), files: [] };
  if (!value || files.some(({ field }) => !Object.hasOwn(PARTS, field))) {
    throw new UsageError(
      'The form needs a field named "template", and may have files named "logo", "font" and "fonts".',
    );
  }
  const named = (name: string) =>
    files.flatMap(({ field, file }) => (field === name ? [file as Uint8Array<ArrayBuffer>] : []));
  const [[logo, otherLogo], [font, otherFont]] = [named('logo'), named('font')];
  if (otherLogo ?? otherFont)
    throw new UsageError('The form may have one "logo" and one "font". Name several fonts "fonts".');
  return { ...value, logo, font, fonts: named('fonts') };
}

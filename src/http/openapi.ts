import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import * as z from 'zod';
import { VERSION } from '../adapters/system/version.ts';
import type { App } from './app.ts';

const BINARY = { type: 'string', format: 'binary' };

/** Describes a multipart body, which is read as a stream and so is not validated by the route's schema. */
export function formOf(field: string, json: z.ZodType, files: Record<string, string>) {
  const { '*': others, ...named } = files;
  const properties = {
    [field]: z.toJSONSchema(json, { io: 'input', unrepresentable: 'any', target: 'openapi-3.0' }),
    ...(field !== 'template' && {
      password: { type: 'string', description: 'Tried on every document. It can be repeated.' },
    }),
    ...Object.fromEntries(Object.entries(named).map(([name, description]) => [name, { ...BINARY, description }])),
  };
  return {
    form: { type: 'object', properties, ...(others && { additionalProperties: { ...BINARY, description: others } }) },
  };
}

/** Serves the description at /openapi.json, and a browser for it at /docs that loads nothing from elsewhere. */
export async function describe(app: App): Promise<void> {
  await app.register(swagger, {
    openapi: {
      info: {
        title: 'Chancery',
        version: VERSION,
        description: 'Decrypts, assembles, signs and delivers sensitive PDFs.',
      },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform({
      schema: { form, ...rest } = {},
      ...route
    }: Parameters<typeof jsonSchemaTransform>[0] & { schema: { form?: object } }) {
      const { schema, url } = jsonSchemaTransform({ ...route, schema: rest });
      return { url, schema: form ? { ...schema, consumes: ['multipart/form-data'], body: form } : schema };
    },
  });
  await app.register(swaggerUi, {
    routePrefix: '/docs',
    uiConfig: { validatorUrl: null },
    theme: { title: 'Chancery API' },
  });
  app.get('/openapi.json', { schema: { hide: true } }, () => app.swagger());
}

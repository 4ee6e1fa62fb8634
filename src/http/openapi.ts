import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import * as z from 'zod';
import { VERSION } from '../adapters/system/version.ts';
import type { App } from './app.ts';

const BINARY = { type: 'string', format: 'binary' };

interface Example {
  /** What /docs puts in the JSON's field. It must work as it is, with the named files. */
  json?: object;
  required?: string[];
}

/** Describes a multipart body, which is read as a stream and so is not validated by the route's schema. */
export function formOf(
  field: string,
  json: z.ZodType,
  files: Record<string, string>,
  { json: example = {}, required }: Example = {},
) {
  const { '*': others, ...named } = files;
  const schema = z.toJSONSchema(json, { io: 'input', unrepresentable: 'any', target: 'openapi-3.0' });
  const title = field.replace(/^./, (first) => first.toUpperCase());
  const hint = `Its fields are under Schemas, as ${title}. For example: \`${JSON.stringify(example)}\``;
  const properties = {
    [field]: { ...schema, title, description: [schema.description, hint].filter(Boolean).join('. '), example },
    ...(field !== 'template' && {
      password: { type: 'string', description: 'Tried on every document. It can be repeated.', example: '' },
    }),
    ...Object.fromEntries(Object.entries(named).map(([name, description]) => [name, { ...BINARY, description }])),
  };
  const more = {
    ...(required && { required }),
    ...(others && { additionalProperties: { ...BINARY, description: others } }),
  };
  return { form: { type: 'object', properties, ...more } };
}

interface Operation {
  requestBody?: { content: Record<string, { schema: { properties?: Record<string, JsonField> } }> };
}
type JsonField = { title?: string; properties?: object };

/** /docs shows no schema for a field of a form, but it does list a description's own schemas. */
function withFormSchemas<Api extends { paths?: object; components?: object }>(api: Api): Api {
  const fields = Object.values(api.paths ?? {}).flatMap(({ post }: { post?: Operation }) =>
    Object.values(post?.requestBody?.content['multipart/form-data']?.schema.properties ?? {}),
  );
  const schemas = fields.flatMap((field) =>
    field.title && Object.keys(field.properties ?? {}).length > 0 ? [[field.title, field]] : [],
  );
  return { ...api, components: { ...api.components, schemas: Object.fromEntries(schemas) } };
}

async function readAsset(filename: string) {
  return { filename, content: await readFile(createRequire(import.meta.url).resolve(`#assets/${filename}`), 'utf8') };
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
    transformObject: (made) => ('openapiObject' in made ? withFormSchemas(made.openapiObject) : made.swaggerObject),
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
    uiConfig: { validatorUrl: null, layout: 'BaseLayout', deepLinking: false, syntaxHighlight: false },
    theme: { title: 'Chancery API', css: [await readAsset('api-docs.css')], js: [await readAsset('api-docs.js')] },
  });
  app.get('/openapi.json', { schema: { hide: true } }, () => app.swagger());
}

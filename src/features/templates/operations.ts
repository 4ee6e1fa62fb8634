import { hash } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import canonicalize from 'canonicalize';
import { readJson, readNamedFile, statIfThere } from '../../adapters/system/files.ts';
import { asBuffer } from '../../core/bytes.ts';
import { isoTime } from '../../core/clock.ts';
import { classify, JobError, UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { type Design, placeholdersOf } from '../../core/pdf/brand/design.ts';
import { Refusal } from '../../core/refusal.ts';
import { localCaller, recordAs } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import type { LoadedTemplate } from './brands.ts';
import { FONT_SEPARATOR, insertTemplate, listTemplates, type TemplateSummary } from './queries.ts';
import { LARGEST, type TemplateInput, templateSchema } from './schema.ts';
import { isOverdue } from './store.ts';

export interface Template {
  name: string;
  version: string;
  /** The SHA-256 that evidence names. It covers every field and every file. */
  digest: string;
  owner: string;
  reviewBy: string;
  overdue: boolean;
  addedAt: string;
}

export interface Templates {
  /** Takes a JSON file, or the template itself. Adding the same version again changes nothing. */
  add(template: string | TemplateInput): Promise<Template>;
  list(): Promise<Template[]>;
  /** A PDF of a template on empty pages. `template` is `name@version`, a name, or a JSON file that need not be added. */
  preview(template: string | TemplateInput, fields?: Record<string, string>): Promise<Buffer>;
}

export function templateOperations(context: Context, caller = localCaller(context), readsFiles = true): Templates {
  const { tenant } = caller;
  const { store, templates, pool, clock } = context;
  const describe = (row: TemplateSummary): Template => ({
    ...row,
    overdue: isOverdue(row, clock.now()),
    addedAt: isoTime(row.addedAt),
  });

  async function render(look: LoadedTemplate, given: Record<string, string> = {}): Promise<Buffer> {
    const draw = async (sample: (name: string) => string) => {
      const fields = {
        ...Object.fromEntries(placeholdersOf(look.design).map((name) => [name, sample(name)])),
        ...given,
      };
      return asBuffer(await pool.run('previewTemplate', { look, fields, time: clock.now() }));
    };
    // A placeholder's name is never printed in a packet, so no font need have its letters.
    return draw((name) => `[${name}]`).catch((error) => {
      if (classify(error).errorClass !== 'validation_failed') throw error;
      return draw((name) => `[${name.replace(/[^ -~]+/g, '…')}]`);
    });
  }

  return {
    async add(source) {
      const { look, ...identity } = read(source);
      // A template that cannot be drawn is refused here, and not by the first packet.
      await render(look, Object.fromEntries(placeholdersOf(look.design).map((name) => [name, '']))).catch(asMistake);
      const base64 = (file: Uint8Array) => asBuffer(file).toString('base64');
      const row = {
        tenant,
        schemaVersion: 1,
        ...identity,
        digest: look.digest,
        design: JSON.stringify(look.design),
        logo: look.logo ? base64(look.logo) : null,
        font: look.fonts.map(base64).join(FONT_SEPARATOR) || null,
      };
      await store.write(async (tx) => {
        if (await insertTemplate(tx, { ...row, addedAt: clock.now() }))
          recordAs(context, tx, caller, { action: 'template_added', subject: look.digest });
      });
      const stored = await templates.find(tenant, `${row.name}@${row.version}`);
      if (stored.digest === look.digest) return describe(stored);
      throw new Refusal(
        `Template ${row.name}@${row.version} exists with other content, and a version never changes. Give this one a new version.`,
      );
    },

    list: async () => (await store.read((db) => listTemplates(db, tenant))).map(describe),

    async preview(source, fields) {
      const isReference = typeof source === 'string' && !(readsFiles && /\.json$/i.test(source));
      const look = isReference
        ? await templates.look((await templates.find(tenant, source)).digest)
        : read(source).look;
      return render(look, fields);
    },
  };
}

function asMistake(error: unknown): never {
  throw error instanceof JobError && error.errorClass !== 'unavailable'
    ? new UsageError(`The template cannot be used. ${error.message}`, { cause: error })
    : error;
}

function read(source: string | TemplateInput) {
  const [given, where, base] =
    typeof source === 'string'
      ? [readJson(source, 'the template'), source, dirname(source)]
      : [source, 'template', '.'];
  const {
    $schema: _,
    schemaVersion: __,
    name,
    version,
    owner,
    reviewBy,
    logo,
    font,
    fonts = [],
    ...design
  } = parseWith(templateSchema, given, where);
  const [picture, first] = [logo && fileOf('logo', logo, base), font && fileOf('font', font, base)];
  const listed = fonts.map((file) => fileOf('font', file, base));
  const files = { logo: picture || undefined, fonts: first ? [first, ...listed] : listed };
  if (files.fonts.reduce((sum, { length }) => sum + length, 0) > LARGEST.fonts)
    throw new UsageError(
      `The fonts are larger than ${LARGEST.fonts / 2 ** 20} MiB in all. Install some on the machine instead.`,
    );
  const digestOf = (bytes: Uint8Array) => hash('sha256', bytes);
  const digests = {
    logo: picture && digestOf(picture),
    font: first && digestOf(first),
    fonts: listed.length > 0 ? listed.map(digestOf) : undefined,
  };
  const identity = { name, version, owner, reviewBy };
  const digest = hash('sha256', canonicalize({ ...identity, ...design, ...digests }) ?? '');
  return { ...identity, look: { digest, design: design satisfies Design, ...files } };
}

function fileOf(kind: 'logo' | 'font', given: string | Uint8Array, base: string): Uint8Array {
  const size = typeof given === 'string' ? statIfThere(resolve(base, given))?.size : given.length;
  if ((size ?? 0) > LARGEST[kind])
    throw new UsageError(`The ${kind} is larger than ${LARGEST[kind] / 2 ** 20} MiB. Use a smaller one.`);
  return typeof given === 'string' ? readNamedFile(resolve(base, given), `the ${kind}`) : given;
}

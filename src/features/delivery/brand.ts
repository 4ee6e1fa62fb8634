import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { textsAmong } from '../../core/letters/scope.ts';
import { expand, namesIn } from '../../core/pdf/brand/placeholders.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptSpec } from '../../engine/details.ts';
import { findSigned } from '../../engine/sign-once.ts';
import type { LoadedTemplate } from '../templates/brands.ts';
import type { Logo } from '../templates/logo.ts';
import { getDesign } from '../templates/queries.ts';
import { languageOf } from './language.ts';
import { DEFAULT_COLOUR, type Look } from './layout.ts';

/** What mail takes from a job's spec, where it has that. */
type Spec = { template?: { digest: string }; packet?: { fields: Record<string, unknown> } } | undefined;

const logos = new WeakMap<LoadedTemplate, Promise<Logo | undefined>>();

/** How a job's mail and page look. Once the inputs are deleted, the evidence names the template, and the details have the title. */
export async function loadBrand(context: Context, job: Job): Promise<Look & { title: string }> {
  const { keyring, templates } = context;
  const spec: Spec = decryptSpec(keyring, job);
  const digest = spec ? spec.template?.digest : await findSignedTemplate(context, job);
  const template = digest ? await templates.look(digest) : undefined;
  const design = template?.design;
  const language = { ...languageOf(design?.language, design?.words), timeZone: context.settings.timeZone };
  return {
    title: (decryptDetails(keyring, job).title ?? titleOf(job, design, spec)) || language.words.subject,
    colour: design?.colour ?? DEFAULT_COLOUR,
    language,
    logo: template && (await loadLogo(context, template)),
  };
}

/** A logo that cannot be scaled holds back no document. */
async function loadLogo({ pool }: Context, template: LoadedTemplate): Promise<Logo | undefined> {
  const { logo } = template;
  if (!logo) return undefined;
  const fitted = logos.get(template) ?? pool.run('fitLogo', { logo }).catch(() => void logos.delete(template));
  logos.set(template, fitted);
  return fitted;
}

/** A packet's fields, until its inputs are deleted. */
export function decryptFields({ keyring }: Context, job: Job): Record<string, unknown> | undefined {
  return decryptSpec<Spec>(keyring, job)?.packet?.fields;
}

/** The title of a job's mail, while the fields that it is made from exist. */
export async function loadTitle({ keyring }: Context, db: Db, job: Job): Promise<string | undefined> {
  const spec: Spec = decryptSpec(keyring, job);
  return spec?.template && titleOf(job, JSON.parse(await getDesign(db, spec.template.digest)), spec);
}

async function findSignedTemplate(context: Context, job: Job): Promise<string | undefined> {
  const signed = await findSigned(context, job);
  return signed?.statement && JSON.parse(signed.statement).predicate.template?.digest.sha256;
}

function titleOf(job: Job, design: LoadedTemplate['design'] | undefined, spec: Spec): string | undefined {
  const fields = textsAmong(spec?.packet?.fields ?? {});
  // A title that counts parts or pages is the title of one file, not of the message.
  const isKnown = (name: string) => name === 'date' || (Object.hasOwn(fields, name) && !/^(part|page)s?$/.test(name));
  const pattern = [design?.title, design?.cover?.title].find((text) => text && namesIn(text).every(isKnown));
  return pattern && expand(pattern, { fields, part: 1, parts: 1, time: new Date(job.acceptedAt) });
}

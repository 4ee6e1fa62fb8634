import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { asBuffer } from '../../core/bytes.ts';
import { expand, namesIn } from '../../core/pdf/brand/placeholders.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptSpec } from '../../engine/details.ts';
import { findSigned } from '../../engine/sign-once.ts';
import type { LoadedTemplate } from '../templates/brands.ts';
import { getDesign } from '../templates/queries.ts';

/** What mail takes from a job's spec, where it has that. */
type Spec = { template?: { digest: string }; packet?: { fields: Record<string, unknown> } } | undefined;

/** How a job's mail looks. Once the inputs are deleted, the evidence names the template, and the details have the title. */
export async function loadBrand(context: Context, job: Job) {
  const { keyring, templates } = context;
  const spec: Spec = decryptSpec(keyring, job);
  const digest = spec ? spec.template?.digest : await findSignedTemplate(context, job);
  const { design, logo } = digest ? await templates.look(digest) : {};
  return {
    title: decryptDetails(keyring, job).title ?? titleOf(job, design, spec),
    colour: design?.colour ?? '#1f3a5f',
    language: design?.language ?? 'en',
    logo: logo && {
      cid: 'logo@chancery',
      filename: logo[0] === 0xff ? 'logo.jpg' : 'logo.png',
      content: Buffer.from(asBuffer(logo)),
    },
  };
}

/** The title of a job's mail, while the fields that it is made from exist. */
export async function loadTitle({ keyring }: Context, db: Db, job: Job): Promise<string | undefined> {
  const spec: Spec = decryptSpec(keyring, job);
  return spec?.template && titleOf(job, JSON.parse(await getDesign(db, spec.template.digest)), spec);
}

async function findSignedTemplate(context: Context, job: Job): Promise<string | undefined> {
  const signed = await findSigned(context, job);
  return signed && JSON.parse(signed.statement).predicate.template?.digest.sha256;
}

function titleOf(job: Job, design: LoadedTemplate['design'] | undefined, spec: Spec): string | undefined {
  const fields = Object.fromEntries(
    Object.entries(spec?.packet?.fields ?? {}).map(([name, value]) => [name, String(value)]),
  );
  // A title that counts parts or pages is the title of one file, not of the message.
  const isKnown = (name: string) => name === 'date' || (Object.hasOwn(fields, name) && !/^(part|page)s?$/.test(name));
  const pattern = [design?.title, design?.cover?.title].find((text) => text && namesIn(text).every(isKnown));
  return pattern && expand(pattern, { fields, part: 1, parts: 1, time: new Date(job.acceptedAt) });
}

import type { TemplateRow } from '../../adapters/database/schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

const SUMMARY = ['name', 'version', 'digest', 'owner', 'reviewBy', 'addedAt'] as const;

/** Stands between the files in the column `font`. Base64 has no such character. */
export const FONT_SEPARATOR = ',';

export type TemplateSummary = Pick<TemplateRow, (typeof SUMMARY)[number]>;

/** Does nothing, and gives false, if the version exists. */
export async function insertTemplate({ db }: Transaction, template: TemplateRow): Promise<boolean> {
  const added = await db
    .insertInto('templates')
    .values(template)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirst();
  return added.numInsertedOrUpdatedRows === 1n;
}

/** By name, and oldest first. */
export function listTemplates(db: Db, tenant: string, name?: string): Promise<TemplateSummary[]> {
  const query = db.selectFrom('templates').select(SUMMARY).where('tenant', '=', tenant);
  return (name === undefined ? query : query.where('name', '=', name)).orderBy('name').orderBy('addedAt').execute();
}

export async function getDesign(db: Db, digest: string): Promise<string> {
  return (await db.selectFrom('templates').select('design').where('digest', '=', digest).executeTakeFirstOrThrow())
    .design;
}

export function templateContent(db: Db, digest: string) {
  return db
    .selectFrom('templates')
    .select(['design', 'logo', 'font'])
    .where('digest', '=', digest)
    .executeTakeFirstOrThrow();
}

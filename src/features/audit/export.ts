import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'csv-stringify/sync';
import type { Db } from '../../adapters/database/store.ts';
import type { Entry } from '../../core/evidence/log.ts';
import { signCheckpoint } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { readEntries } from './entries.ts';

interface Format {
  head: string;
  entries(entries: Entry[], first: number): string;
  checkpoint(note: string): string;
}

const COLUMNS = `position time tenant jobId documentId attempt actor from to action subject errorClass reasonCode
  inputSha256 outputSha256 algorithm keyId retentionClass policy layer positions schemaVersion expired checkpoint`.split(
  /\s+/,
);

const lineOf = (entry: Entry) => (typeof entry === 'string' ? entry : `{"expired":"${entry.toString('hex')}"}`);
const rows = (records: object[]) => stringify(records, { columns: COLUMNS, escape_formulas: true });

const FORMATS = {
  jsonl: {
    head: '',
    entries: (entries) => entries.map((entry) => `${lineOf(entry)}\n`).join(''),
    checkpoint: (checkpoint) => `${JSON.stringify({ checkpoint })}\n`,
  },
  csv: {
    // Excel needs the byte order mark to read UTF-8.
    head: stringify([COLUMNS], { bom: true }),
    entries: (entries, first) =>
      rows(entries.map((entry, at) => ({ position: first + at, ...JSON.parse(lineOf(entry)) }))),
    checkpoint: (checkpoint) => rows([{ checkpoint }]),
  },
} satisfies Record<string, Format>;

export type ExportFormat = keyof typeof FORMATS;

/** Writes the whole log and a checkpoint that covers it. `to` stays open. */
export function exportLog(context: Context, tenant: string, to: Writable, format: ExportFormat): Promise<void> {
  const { head, entries, checkpoint } = FORMATS[format];
  async function* text(db: Db): AsyncGenerator<string> {
    const { note } = await signCheckpoint(context, db, tenant);
    let position = 0;
    yield head;
    for await (const some of readEntries(db, tenant)) {
      yield entries(some, position);
      position += some.length;
    }
    yield checkpoint(note);
  }
  return context.store.snapshot((db) => pipeline(Readable.from(text(db)), to, { end: false }));
}

import { classify } from '../../core/errors.ts';
import type { Row } from '../../core/sheets/rows.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { BadRow, rowsNamed } from './columns.ts';

interface Entry {
  rows: number[];
  packet?: Packet;
}

/**
 * Where a packet lists its rows, one that lacks some would look right and be wrong. Gives the reason to hold back each
 * that may: by its first row. `keys` has the key of each row that has one.
 */
export function findIncomplete(entries: Entry[], rows: Row[], keys: Map<number, string>) {
  const reasons = new Map<number | undefined, string>();
  const byKey = new Map(entries.map((entry) => [keys.get(entry.rows[0] ?? 0), entry]));
  byKey.delete(undefined);

  // Offices often write a family's key only beside its first row.
  let above: string | undefined;
  for (const { number } of rows) {
    if (keys.has(number)) above = keys.get(number);
    else
      reasons.set(byKey.get(above)?.rows[0], `Row ${number} has no key, and may belong here. Mend it, or delete it.`);
  }
  for (const entry of entries) {
    const left = entry.packet?.supersedes && byKey.get(JSON.stringify(entry.packet.supersedes));
    if (!left) continue;
    const reason =
      `The packet of ${rowsNamed(entry.rows)} would replace that of ${rowsNamed(left.rows)}. ` +
      "Give all of a corrected packet's rows the new key, and delete the old ones.";
    for (const { rows } of [entry, left]) reasons.set(rows[0], reason);
  }
  return new Map([...reasons].map(([row, reason]) => [row, classify(new BadRow(reason))]));
}

import { scopeOf } from '../../adapters/database/scope.ts';
import { select } from '../../adapters/database/statements.ts';
import { putRows } from '../../adapters/database/tables.ts';
import type { Folder, Listed } from '../../adapters/imap/folder.ts';
import { JobError } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import type { Mailbox } from './mailbox.ts';

export interface Mail extends Listed {
  uidValidity: string;
  /** Missing if none was wanted. */
  bytes: Buffer | undefined;
}

export interface Reading {
  /** Each purpose keeps its own place in a folder. */
  purpose: 'seal' | 'bounces';
  /** Which mails to read: those never read, also those that are owed, or every one. */
  scope: 'new' | 'owed' | 'all';
  signal: AbortSignal;
  /** How many of a mail's first bytes to fetch. */
  bytesWanted(mail: Listed): number;
  /** Does with the mails all that must outlast a kill. Gives those that are owed another try. */
  take(mails: Mail[]): Promise<Mail[]>;
}

const GROUP = { mails: 200, bytes: 32 * 2 ** 20 };

/**
 * Gives `take` a folder's mails in groups, and moves its place in the folder only after each. No connection is open
 * meanwhile, so `take` may last as long as it needs.
 */
export async function readMailbox(context: Context, mailbox: Mailbox, reading: Reading): Promise<void> {
  const { store, keyring, settings } = context;
  const { purpose, scope, signal } = reading;
  const { user, host, port, folder: name } = mailbox.address;
  const id = keyring.derived('mailbox', settings.tenant, purpose, user, host, String(port), name).toString('hex');
  const [stored] = await store.read((db) => select(db, 'mailboxes', { id }));

  const { uidValidity, waiting, owed, ...place } = await mailbox.visit(signal, async (folder) => {
    // The server has numbered the folder anew. What was taken is then read again, and is a replay.
    const known = stored?.uidValidity === folder.uidValidity && scope !== 'all' ? stored : undefined;
    const lastUid = known?.lastUid ?? 0;
    const before = new Set<number>(JSON.parse(known?.owed ?? '[]'));
    const first = scope === 'new' ? lastUid + 1 : [...before].reduce((a, b) => Math.min(a, b), lastUid + 1);
    const waiting = (await folder.listFrom(first)).filter(({ uid }) => uid > lastUid || before.has(uid));
    // A mail that has left the folder is no longer owed.
    const owed = scope === 'new' ? before : new Set(waiting.map(({ uid }) => uid).filter((uid) => uid <= lastUid));
    return { uidValidity: folder.uidValidity, lastUid, waiting, owed };
  });

  let { lastUid } = place;
  while (waiting.length > 0) {
    const group = waiting.splice(0, lengthOfGroup(waiting, reading));
    const mails = group.some(reading.bytesWanted)
      ? await mailbox.visit(signal, (folder) => fetchGroup(folder, group, reading))
      : group.map((listed) => ({ ...listed, uidValidity, bytes: undefined }));
    if (mails.some((mail) => mail.uidValidity !== uidValidity))
      throw new JobError('unavailable', `The mailbox at ${host} was renumbered while it was read.`);
    const failed = await reading.take(mails);
    for (const { uid } of group) owed.delete(uid);
    for (const { uid } of failed) owed.add(uid);
    lastUid = Math.max(lastUid, group.at(-1)?.uid ?? 0);
    const row = { id, ...scopeOf(settings.tenant), uidValidity, lastUid, owed: JSON.stringify([...owed]) };
    await store.write((tx) => putRows(tx.db, 'mailboxes', [row]), { locks: [row.id], journal: 'never' });
  }
}

function lengthOfGroup(waiting: Listed[], { bytesWanted }: Reading): number {
  let [length, bytes] = [0, 0];
  for (const mail of waiting.slice(0, GROUP.mails)) {
    bytes += Math.min(mail.size, bytesWanted(mail));
    if (length > 0 && bytes > GROUP.bytes) break;
    length++;
  }
  return length;
}

async function fetchGroup(folder: Folder, group: Listed[], { bytesWanted }: Reading): Promise<Mail[]> {
  const mails: Mail[] = [];
  for (const listed of group) {
    const most = bytesWanted(listed);
    const bytes = most > 0 ? await folder.read(listed.uid, most) : undefined;
    if (bytes || most === 0) mails.push({ ...listed, uidValidity: folder.uidValidity, bytes });
  }
  return mails;
}

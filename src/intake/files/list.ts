import leven from 'leven';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import { candidatesIn, heldSecrets } from '../../adapters/secrets/sources.ts';
import { readNamedFile, statIfThere } from '../../adapters/system/files.ts';
import { asciiAddress, label } from '../../core/api/submission.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import { simplified } from '../../core/nearest.ts';
import { isBlank, type Row, SHEET_LIMITS } from '../../core/sheets/rows.ts';

export interface ListRow {
  /** A file, folder or glob, relative to the list. A row without one is for the mails of `from`, wherever they lie. */
  file: string | undefined;
  /** An address, or a domain with its subdomains. Empty if its cell holds neither: it is then for no mail. */
  from: string | undefined;
  secrets: SecretSource[];
  id: string | undefined;
  subjects: string[];
  supersedes: string | undefined;
  /** Its cells by their headers, but for the file, the id and any password. */
  columns: Record<string, string>;
  /** Names it in a message. */
  where: string;
}

export interface ListOptions {
  /** Of a workbook, by its name or its number. */
  sheet?: string | undefined;
  notice?(text: string): void;
  /** Gives what a cell of the column `secret` names, if that is configured. */
  secretNamed?(name: string): SecretSource | undefined;
}

const COLUMNS = ['file', 'password', 'id', 'secret', 'subject', 'supersedes', 'from'] as const;
/** Lists were always free to have other columns, so a second one of the later names is only carried. */
const ONLY_ONCE = ['file', 'password', 'id'] as const;
/** Headers whose cells are kept out of results, as they may hold a password too. */
const CONFIDENTIAL =
  /(?<![a-z])(pw|pwd|pass|pins?)(?![a-z])|pass.?(w|phrase|code|key)|secret|kennwort|wachtwoord|mot de passe|contraseña|senha/i;
const SENDER = /^(?:([^\s@<>]+@)|\*?@?)((?:[\p{L}\p{N}-]+\.)+\p{L}[\p{L}\p{N}-]*)$/u;
/** What Excel shows of a formula that failed, or of a number whose digits it lost. */
const NO_VALUE = /^(#[A-Z/\d]+[!?]|#N\/A|\d([.,]\d+)?E\+[1-9]\d)$/;

export const isList = (path: string): boolean => /\.(csv|xlsx)$/i.test(path);

const columnOf = (cell: string) => COLUMNS.find((name) => name === simplified(cell).replace(/^filename$/, 'file'));
const mayBePassword = (cell: string) =>
  leven(simplified(cell), 'password') <= 2 || /passw|^(pw|pwd|pass)$/i.test(cell.trim());

/** Reads a CSV or a workbook with those columns, in any order. No error quotes a cell, which may be a password. */
export async function readList(path: string, { sheet, notice, secretNamed }: ListOptions = {}): Promise<ListRow[]> {
  const mistake = (what: string) => new UsageError(`${path}: ${what}`);
  const { header, rows, csv } = await readSheet(path, sheet);
  const spelt = header.map(columnOf);
  const columns = spelt.map((column, at) => (spelt.indexOf(column) === at ? column : undefined));
  if (!columns.includes('file') && !columns.includes('from'))
    throw mistake('no header row names a "file" column. Start the list with: file,password,id');
  const twice = ONLY_ONCE.find((column) => spelt.indexOf(column) !== spelt.lastIndexOf(column));
  if (twice) throw mistake(`two columns are named "${twice}".`);
  const misspelt = header.findIndex(mayBePassword);
  if (misspelt !== -1 && !columns.includes('password')) throw mistake(`name column ${misspelt + 1} "password".`);
  const [wide] = csv?.wideRows ?? [];
  if (wide)
    throw mistake(`row ${wide} has more cells than the header. Put a cell that holds "${csv?.separator}" in quotes.`);

  const carried = [...header.entries()].filter(
    ([at, name]) =>
      !isBlank(name) &&
      !mayBePassword(name) &&
      !CONFIDENTIAL.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')) &&
      !/^(file|id)$/.test(columns[at] ?? ''),
  );
  const unread = carried.flatMap(([at, name]) => (columns[at] ? [] : name.trim()));
  if (unread.length > 0) notice?.(`${path}: these columns are only carried into the results: ${unread.join(', ')}.`);

  const secretCells = rows.map(({ cells }) => cells[columns.indexOf('secret')]?.trim() ?? '').filter(Boolean);
  const namesSecrets = secretCells.some((cell) => /^vault:/i.test(cell) || secretNamed?.(cell));
  if (secretCells.length > 0 && !namesSecrets)
    notice?.(`${path}: the column "secret" is not used, as it names nothing in the secrets setting.`);

  return rows.map(({ number, cells }: Row): ListRow => {
    const cellOf = (column: (typeof COLUMNS)[number]) => cells[columns.indexOf(column)] ?? '';
    function textOf(column: (typeof COLUMNS)[number]): string | undefined {
      const text = cellOf(column).trim();
      if (NO_VALUE.test(text)) throw mistake(`row ${number} has an error, or a shortened number, as its ${column}.`);
      return text || undefined;
    }
    const file = textOf('file');
    const from = isBlank(cellOf('from')) ? undefined : (senderIn(cellOf('from')) ?? '');
    const secret = namesSecrets ? textOf('secret') : undefined;
    if (!file && !from) throw mistake(`row ${number} names no file, and no sender's address or domain.`);
    if (from === '') notice?.(`${path}: a row whose "from" is not one address or domain applies to no mail.`);
    const named = secret === undefined ? [] : secretNamed?.(secret);
    if (!named) throw mistake(`row ${number} names no secret in the secrets setting, and no vault:MOUNT/PATH#FIELD.`);
    const subjects = (textOf('subject') ?? '')
      .split(';')
      .filter((subject) => !isBlank(subject))
      .map((subject) => label.safeParse(subject).data);
    if (subjects.includes(undefined))
      notice?.(`${path}: row ${number} has too long a subject, which its job does not get.`);
    const passwords = candidatesIn([cellOf('password')]);
    return {
      file,
      from,
      secrets: (passwords.length > 0 ? [heldSecrets(passwords)] : []).concat(named),
      id: textOf('id')?.normalize('NFC'),
      subjects: subjects.filter((subject) => subject !== undefined),
      supersedes: textOf('supersedes')?.normalize('NFC'),
      columns: Object.fromEntries(carried.map(([at, name]) => [name.trim(), cells[at]?.trim() ?? ''])),
      where: `Row ${number} of ${path}`,
    };
  });
}

async function readSheet(path: string, sheet: string | undefined) {
  if ((statIfThere(path)?.size ?? 0) > SHEET_LIMITS.bytes) {
    throw new UsageError(`${path} is larger than ${SHEET_LIMITS.bytes / 2 ** 20} MiB. Divide it.`);
  }
  const { readTable } = await import('../../core/sheets/table.ts');
  const bytes = readNamedFile(path, 'the list');
  const locales = { numbers: 'en-US', dates: 'en-US' };
  return readTable({ bytes, wanted: [...COLUMNS, 'filename'], sheet, locales }).catch((error) => {
    throw error instanceof JobError ? new UsageError(`${path}: ${error.message}`, { cause: error }) : error;
  });
}

/** Takes `a@acme.example`, `Ann <a@acme.example>`, `acme.example`, `@acme.example` and `*@acme.example`. */
function senderIn(cell: string): string | undefined {
  const [, local = '@', domain] = SENDER.exec((/<(.*)>/.exec(cell)?.[1] ?? cell).trim().toLowerCase()) ?? [];
  return domain && asciiAddress(local + domain).replace(/^\*?@/, '');
}

/** Each `from` that covers a sender, the narrowest first: the address, its domain, and the domains above that. */
export function fromsCovering(sender: string): string[] {
  const address = asciiAddress(sender);
  if (!address.includes('@')) return [];
  const labels = address.slice(address.lastIndexOf('@') + 1).split('.');
  return [address, ...labels.map((_, at) => labels.slice(at).join('.'))].filter(Boolean);
}

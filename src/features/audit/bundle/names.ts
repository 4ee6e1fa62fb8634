import type { Job } from '../../../adapters/database/schema.ts';
import type { Original } from '../../../core/api/resources.ts';
import type { Statement } from '../../../core/evidence/statement.ts';

const EXTENSIONS: Record<string, string> = {
  'application/pdf': '.pdf',
  'image/png': '.png',
  'image/jpeg': '.jpg',
  'text/markdown': '.md',
  'application/vnd.openxmlformats-officedocument.wordprocessingml.document': '.docx',
};

/** Only the evidence says what a packet's document is, so one that was never signed has no type. */
export function typeOfOriginal(job: Job, { id, sha256 }: Original, statement: Statement | undefined) {
  const inputs = statement?.predicateType === 'urn:chancery:packet:v1' ? statement.predicate.inputs : [];
  const known =
    job.kind === 'seal' ? 'application/pdf' : inputs.find(({ digest }) => digest.sha256 === sha256)?.mediaType;
  const extension = EXTENSIONS[known ?? ''] ?? '';
  return {
    name: id.toLowerCase().endsWith(extension) ? id : id + extension,
    mediaType: known ?? 'application/octet-stream',
  };
}

/** What is left of `text` that any file system and shell takes as it is. It may be empty. */
const plain = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[^A-Za-z0-9_]+/g, '-')
    .slice(0, 60)
    .replace(/^-|-$/g, '');

/** The prefix keeps a name from being empty, hidden, an option, or one of Windows's devices. */
export const prefixed = (prefix: string, text: string): string => [prefix, plain(text)].filter(Boolean).join('-');

/** Gives names for the files of one folder, no two of which differ only in their case. */
export function namer(): (prefix: string, name: string) => string {
  const taken = new Set<string>();
  const counts = new Map<string, number>();
  return (prefix, name) => {
    const extension = /\.[a-z0-9]{1,4}$/i.exec(name)?.[0] ?? '';
    const rest = name.slice(0, name.length - extension.length);
    const stem = rest === prefix ? prefix : prefixed(prefix, rest);
    const first = (stem + extension).toLowerCase();
    for (let count = (counts.get(first) ?? 0) + 1; ; count++) {
      const candidate = `${stem}${count > 1 ? `-${count}` : ''}${extension}`;
      if (taken.has(candidate.toLowerCase())) continue;
      taken.add(candidate.toLowerCase());
      counts.set(first, count);
      return candidate;
    }
  };
}

import contentDisposition from 'content-disposition';

/** The plain `filename` is kept to ASCII, since clients disagree on other bytes. `filename*` has the real name (RFC 6266). */
export function dispositionOf(name: string, type: 'attachment' | 'inline'): string {
  const fallback = name
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .replace(/[^ -~]/gu, '_');
  return contentDisposition(name, { type, fallback });
}

/** What a file is taken for, by its name. */
export function typeOf(name: string): 'pdf' | 'zip' | 'mail' | undefined {
  if (/\.pdf$/i.test(name)) return 'pdf';
  if (/\.zip$/i.test(name)) return 'zip';
  return /\.eml$/i.test(name) ? 'mail' : undefined;
}

export const isContainer = (name: string): boolean => ['zip', 'mail'].includes(typeOf(name) ?? '');

/** What systems and office programs leave in folders of their own accord. macOS keeps a file's attributes in ._NAME. */
const LITTER =
  /^(\.DS_Store|\._.*|__MACOSX|\.localized|\.Spotlight-V100|\.fseventsd|Icon\r|Thumbs\.db|desktop\.ini|\.directory|~\$.*\.(xls|doc|ppt)\w?|\.~lock\..*#|\.gitkeep|\.nfs[\da-f]+)$/i;

export const isLitter = (name: string): boolean => LITTER.test(name);

/** A file that a run passed over. */
export interface Skipped {
  file: string;
  reason: string;
  /** Of its row in a list, if it has one. */
  id?: string | undefined;
  columns?: Record<string, string> | undefined;
  sender?: string | undefined;
}

export const HEAD_BYTES = 1024;

export const NO_PDF = 'It is not a PDF.';

const CLOSED = /\.(7z|rar|tar|t?gz|bz2|xz|msg|mbox|pst|p7m)$|^winmail\.dat$/i;

/** Why a file that is neither a PDF nor opened is passed over. `head` is its start, if that can be read. */
export function whySkipped(name: string, head: Buffer | undefined): string {
  if (isContainer(name)) return `It is a ${typeOf(name)}. Add --unpack to open it.`;
  if (CLOSED.test(name)) return 'It may hold PDFs, but only zips and .eml files are opened.';
  const text = head?.toString('latin1') ?? '';
  if (!text.startsWith('PK') && /%PDF-\d/.test(text))
    return 'It is a PDF under another extension. Name it .pdf to seal it.';
  return NO_PDF;
}

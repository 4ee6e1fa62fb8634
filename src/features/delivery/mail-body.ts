import escapeHtml from 'escape-html';
import { expandKnown } from '../../core/pdf/brand/placeholders.ts';
import { formatTime } from './language.ts';
import { asHtml, buttonStyle, type Look, layOut, paragraph, SMALL_PRINT } from './layout.ts';

export const LOGO_ID = 'logo@chancery';

interface MailBody {
  title: string;
  /** Why the recipient is written to again. */
  occasion: 'reminder' | 'renewal' | undefined;
  /** The recipient's. */
  name: string | undefined;
  message: string | undefined;
  /** Without a URL, a file is attached. */
  files: { name: string; url?: string; expiresAt?: string }[];
}

export function writeMail(look: Look, { title, occasion, name, message, files }: MailBody) {
  const { words } = look.language;
  const subject = expandKnown(occasion ? words[`${occasion}Subject`] : '{subject}', () => title).replace(/\s+/g, ' ');
  const expiresAt = files[0]?.expiresAt;
  const closing = expiresAt
    ? expandKnown(words.expiry, () => formatTime(look.language, Date.parse(expiresAt)))
    : words.attached;
  const opening = (occasion ? [words[occasion], message] : [message ?? words.ready]).filter(
    (line) => line !== undefined,
  );
  const text = [
    ...(name ? [expandKnown(words.greeting, () => name)] : []),
    ...opening,
    ...files.map((file) => [file.name, file.url ?? []].flat().join('\n')),
    closing,
  ].join('\n\n');

  const blocks = [
    ...(name ? [paragraph(expandKnown(asHtml(words.greeting), () => `<span dir="auto">${asHtml(name)}</span>`))] : []),
    ...opening.map((line) => paragraph(asHtml(line))),
    ...files.map(({ name, url }) =>
      url
        ? paragraph(`<a href="${escapeHtml(url)}" style="${buttonStyle(look)}">${escapeHtml(name)}</a>`)
        : paragraph(escapeHtml(name), 'font-weight:600'),
    ),
    paragraph(asHtml(closing), SMALL_PRINT),
  ];
  return { subject, text, html: layOut(look, { title: subject, logoUrl: `cid:${LOGO_ID}`, blocks }) };
}

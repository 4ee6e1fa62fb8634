import escapeHtml from 'escape-html';
import type { Logo } from '../templates/logo.ts';
import type { Language } from './language.ts';

// What a mail and its page share. Styles are inline, since mail programs drop the rest.

export interface Look {
  colour: string;
  language: Language;
  logo: Logo | undefined;
}

export const DEFAULT_COLOUR = '#1f3a5f';
export const SMALL_PRINT = 'font-size:14px;color:#566070';
/** WCAG 2.2 §1.4.3. */
const LEAST_CONTRAST = 4.5;

function contrastWithWhite(channels: number[]): number {
  const [red = 0, green = 0, blue = 0] = channels
    .map((channel) => channel / 255)
    .map((level) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4));
  return 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05);
}

/** The colour, darkened until it can be read on white. */
function inkOf(colour: string): string {
  let channels = [...Buffer.from(colour.slice(1), 'hex')];
  if (contrastWithWhite(channels) >= LEAST_CONTRAST) return colour;
  while (contrastWithWhite(channels) < LEAST_CONTRAST) channels = channels.map((level) => Math.floor(level * 0.95));
  return `#${Buffer.from(channels).toString('hex')}`;
}

export function buttonStyle({ colour }: Look): string {
  const ink = inkOf(colour);
  // Black can be read on any colour on which white cannot.
  const colours = `border:1px solid ${ink};background:${colour};color:${ink === colour ? '#fff' : '#000'}`;
  return `display:inline-block;box-sizing:border-box;max-width:100%;padding:10px 18px;border-radius:6px;${colours};font:inherit;text-decoration:none;cursor:pointer`;
}

export const asHtml = (text: string): string => escapeHtml(text).replaceAll('\n', '<br>');

export const paragraph = (html: string, style = ''): string =>
  `<p dir="auto" style="margin:0 0 16px;${style}">${html}</p>`;

interface Content {
  title: string;
  logoUrl: string;
  blocks: string[];
}

export function layOut({ colour, language, logo }: Look, { title, logoUrl, blocks }: Content): string {
  // Webmail drops the attributes of <html>, so the card repeats them.
  const speech = `lang="${escapeHtml(language.tag)}" dir="${language.direction}"`;
  const text = `font:16px/1.5 system-ui,sans-serif;color:#1c2330;text-align:${language.direction === 'rtl' ? 'right' : 'left'};overflow-wrap:anywhere;word-break:break-word`;
  const image =
    logo &&
    `<img src="${logoUrl}" alt="" width="${logo.width}" height="${logo.height}" style="max-width:100%;height:auto;margin-bottom:16px">`;
  return `<!doctype html>
<html ${speech}><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1"><title>${escapeHtml(language.words.subject)}</title></head>
<body style="margin:0;padding:24px 12px;background:#f4f5f7">
<div role="main" ${speech} style="max-width:560px;margin:auto;padding:24px;background:#fff;border-top:4px solid ${colour};border-radius:8px;${text}">
${image ?? ''}
<h1 dir="auto" style="margin:0 0 16px;font-size:22px;line-height:1.3;color:${inkOf(colour)}">${escapeHtml(title)}</h1>
${blocks.join('\n')}
</div></body></html>`;
}

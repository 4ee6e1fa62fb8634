import escapeHtml from 'escape-html';
import { asBuffer } from '../../core/bytes.ts';
import { expandKnown } from '../../core/pdf/brand/placeholders.ts';
import type { Phrases } from '../templates/words.ts';
import { formatSize, formatTime } from './language.ts';
import { asHtml, buttonStyle, type Look, layOut, paragraph, SMALL_PRINT } from './layout.ts';

// A page has no link and loads nothing. Its buttons post, so a scanner finds nothing to follow.

export interface Listing {
  title: string;
  isReplaced: boolean;
  expiresAt: number;
  files: { position: number; name: string; size: number }[];
}

const WARNING = 'padding:12px;border:1px solid #8a5a00;border-radius:6px;background:#fff6e0;font-weight:600';

function pageOf(look: Look, title: string, blocks: string[]): string {
  const { logo } = look;
  const logoUrl = logo ? `data:image/${logo.format};base64,${asBuffer(logo.bytes).toString('base64')}` : '';
  return layOut(look, { title, logoUrl, blocks });
}

export function documentsPage(look: Look, { title, isReplaced, expiresAt, files }: Listing): string {
  const { language } = look;
  const { words } = language;
  const entries = files.map(
    ({ position, name, size }) => `<form method="post" style="margin:0;padding:16px 0;border-top:1px solid #dde1e7">
<p style="margin:0 0 8px"><b id="name${position}" dir="auto">${escapeHtml(name)}</b><br><span style="${SMALL_PRINT}">${formatSize(language, size)}</span></p>
<button id="get${position}" aria-labelledby="get${position} name${position}" name="file" value="${position}" style="${buttonStyle(look)}">${escapeHtml(words.download)}</button>
</form>`,
  );
  return pageOf(look, title, [
    ...(isReplaced ? [paragraph(asHtml(words.replaced), WARNING)] : []),
    paragraph(asHtml(expandKnown(words.available, () => formatTime(language, expiresAt)))),
    ...entries,
  ]);
}

/** It names no person and no document, since whoever holds the link has no right to them now. */
export function noticePage(look: Look, notice: keyof Phrases): string {
  const { words } = look.language;
  const offer = `<form method="post"><button name="renew" value="1" style="${buttonStyle(look)}">${escapeHtml(words.renew)}</button></form>`;
  return pageOf(look, words.subject, [paragraph(asHtml(words[notice])), ...(notice === 'renewable' ? [offer] : [])]);
}

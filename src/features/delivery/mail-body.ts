import escapeHtml from 'escape-html';

interface MailBody {
  subject: string;
  /** The recipient's. */
  name: string | undefined;
  message: string | undefined;
  colour: string;
  /** The content id of the logo, if there is one. */
  logo: string | undefined;
  language: string;
  /** Without a URL, a file is attached. */
  files: { name: string; url?: string; expiresAt?: string }[];
}

export function wordingOf({ subject, name, message, colour, logo, language, files }: MailBody): {
  text: string;
  html: string;
} {
  const expiry = files[0]?.expiresAt?.slice(0, 16).replace('T', ' ');
  const opening = [name && `Dear ${name},`, message ?? 'Your signed documents are ready.'].filter(
    (line) => line !== undefined,
  );
  const closing = expiry
    ? `The links work until ${expiry} UTC. They are meant for you alone, so please do not forward them.`
    : 'They are attached to this message.';
  const text = [
    ...opening,
    files.map((file) => [file.name, file.url ?? []].flat().join('\n')).join('\n\n'),
    closing,
  ].join('\n\n');

  const paragraph = (words: string, style = '') =>
    `<p style="margin:0 0 16px;${style}">${escapeHtml(words).replaceAll('\n', '<br>')}</p>`;
  const button = `display:inline-block;padding:10px 18px;border-radius:6px;background:${colour};color:#fff;text-decoration:none`;
  const entries = files.map((file) =>
    file.url
      ? `<p style="margin:0 0 12px"><a href="${escapeHtml(file.url)}" style="${button}">${escapeHtml(file.name)}</a></p>`
      : paragraph(file.name, 'font-weight:600'),
  );
  const html = `<!doctype html>
<html lang="${escapeHtml(language)}"><body style="margin:0;padding:24px;background:#f4f5f7;font:16px/1.5 system-ui,sans-serif;color:#1c2330">
<div style="max-width:560px;margin:auto;padding:32px;background:#fff;border-top:4px solid ${colour};border-radius:8px">
${logo ? `<img src="cid:${logo}" alt="" height="48" style="margin-bottom:16px">` : ''}
<h1 style="margin:0 0 16px;font-size:22px;color:${colour}">${escapeHtml(subject)}</h1>
${[...opening.map((line) => paragraph(line)), ...entries, paragraph(closing, 'padding-top:8px;font-size:14px;color:#566070')].join('\n')}
</div></body></html>`;
  return { text, html };
}

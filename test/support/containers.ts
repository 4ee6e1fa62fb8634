import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import MailComposer from 'nodemailer/lib/mail-composer';
import { scratch } from './folders.ts';
import { PATH } from './programs.ts';

function packed(members, program, ...flags) {
  const at = scratch();
  for (const [name, content] of Object.entries(members)) at.write(`in/${name}`, content);
  execFileSync(program, [...flags, at('made.zip'), ...Object.keys(members)], {
    cwd: at('in'),
    env: { PATH, LANG: 'C.UTF-8' },
  });
  return readFileSync(at('made.zip'));
}

/** By Info-ZIP. With a password it uses ZipCrypto. */
export const zipOf = (members, password = undefined) =>
  packed(members, 'zip', '-q', ...(password ? ['-P', password] : []));

/** By 7-Zip. */
export const aesZipOf = (members, password) => packed(members, '7z', 'a', '-tzip', '-mem=AES256', `-p${password}`);

/** `attachments` are pairs of a name and its content. */
export const mailOf = (from, attachments, more = {}) =>
  new MailComposer({
    from,
    to: 'contracts@buyer.example',
    subject: 'Our contract',
    text: 'It is attached.',
    attachments: attachments.map(([filename, content]) => ({ filename, content })),
    ...more,
  })
    .compile()
    .build();

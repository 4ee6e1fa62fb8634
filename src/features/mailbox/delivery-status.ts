import PostalMime, { type Email } from 'postal-mime';
import { asBuffer } from '../../core/bytes.ts';

/** RFC 3464 and, for addresses beyond ASCII, RFC 6533. */
const STATUS = /^message\/(global-)?delivery-status$/;
const RETURNED = /^(message\/(rfc822|global|global-headers)|text\/rfc822-headers)$/;

/**
 * The Message-IDs by which a report names the mail that has failed for good. None for any other mail, such as a notice of
 * delay. The report may be cut short, since the returned mail comes last.
 */
export async function findBouncedIds(bytes: Buffer): Promise<string[]> {
  const report = await parse(bytes);
  const partOf = (type: RegExp) => {
    const content = report?.attachments.find(({ mimeType }) => type.test(mimeType))?.content ?? '';
    return typeof content === 'string' ? Buffer.from(content) : asBuffer(new Uint8Array(content));
  };
  const status = partOf(STATUS).toString();
  if (!/^action:[ \t]*failed\b/im.test(status)) return [];
  const returned = await parse(partOf(RETURNED));
  // Postfix returns the mail or its headers. Gmail also names it in the status, and Exchange answers it.
  const names = [returned?.messageId, /^x-original-message-id:\s*(\S+)/im.exec(status)?.[1], report?.inReplyTo];
  return names.flatMap((name) => /<([^<>\s]+)>/.exec(name ?? '')?.[1] ?? []);
}

/** Anybody can write to the mailbox, and what they send must not hold up the reports behind it. */
const parse = (bytes: Buffer): Promise<Email | undefined> =>
  PostalMime.parse(bytes, { forceRfc822Attachments: true }).catch(() => undefined);

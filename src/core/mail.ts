import PostalMime from 'postal-mime';
import { JobError } from './errors.ts';

export interface ParsedMail {
  sender: string | undefined;
  attachments: { name: string; content: Uint8Array }[];
}

const EXTENSIONS: Record<string, string> = {
  'application/pdf': '.pdf',
  'application/zip': '.zip',
  'application/x-zip-compressed': '.zip',
  'message/rfc822': '.eml',
};

/** A mail's sender and attachments. The pictures of its own text, such as a logo, are none. */
export async function parseMail({ bytes }: { bytes: Uint8Array }): Promise<ParsedMail> {
  try {
    const { from, attachments } = await PostalMime.parse(bytes, { forceRfc822Attachments: true });
    const files = attachments.filter(({ related, mimeType }) => !(related && mimeType.startsWith('image/')));
    return {
      sender: from?.address?.toLowerCase(),
      attachments: files.map(({ filename, mimeType, content }) => {
        const [name, extension = ''] = [filename || 'attachment', EXTENSIONS[mimeType]];
        return {
          name: /\.(pdf|zip|eml)$/i.test(name) ? name : name + extension,
          content: new Uint8Array(content as ArrayBuffer),
        };
      }),
    };
  } catch (error) {
    throw new JobError('unreadable', 'The mail is damaged. Save it again.', { cause: error });
  } finally {
    bytes.fill(0);
  }
}

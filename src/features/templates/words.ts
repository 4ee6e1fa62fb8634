import * as z from 'zod';
import { namesIn } from '../../core/pdf/brand/placeholders.ts';

/** All that a mail and its page say. docs/templates.md tells where each stands. */
export const ENGLISH = {
  subject: 'Your signed documents',
  greeting: 'Dear {name},',
  ready: 'Your signed documents are ready.',
  attached: 'They are attached to this message.',
  expiry: 'The links work until {time}. They are meant for you alone, so please do not forward them.',
  reminderSubject: 'Reminder: {subject}',
  reminder: 'This is a reminder that you have documents to download.',
  renewalSubject: 'New link: {subject}',
  renewal: 'A new link to your documents was requested, and here it is.',
  download: 'Download',
  available: 'You can download your documents here until {time}.',
  renewable: 'This link has expired. You can ask for a new one, which goes to the same email address.',
  renew: 'Send me a new link',
  renewed: 'A new link will be sent to the same email address. If you do not see it, look in your spam folder.',
  renewedBefore: 'A new link was already requested. Look in your inbox and spam folder, or try again later.',
  expired: 'This link has expired. Contact the sender, and ask for a new one.',
  revoked: 'The sender has cancelled this link. If you need the documents, contact the sender and ask for a new one.',
  withdrawn: 'The sender has withdrawn these documents. Contact the sender if you have questions.',
  replaced: 'These documents have been replaced by a newer version. If you have not received it, contact the sender.',
  deleted: 'These documents have been deleted. Contact the sender if you still need them.',
  unavailable: 'Your documents cannot be reached at the moment. Try again later. If this goes on, tell the sender.',
};

export type Words = typeof ENGLISH;

/** What is said where no template is known. */
export const ENGLISH_NOTICES = {
  unknown:
    'This link is incomplete or unknown. Copy the whole link from your message, or contact the sender and ask for a new one.',
  busy: 'Too many requests have come from your network. Wait a minute, and try again.',
  unreadable: 'This request could not be understood. Open the link in your message again.',
};

export type Phrases = Words & typeof ENGLISH_NOTICES;

function ownWords(english: string) {
  const allowed = namesIn(english);
  const hint = allowed.length > 0 ? `the only placeholder here is {${allowed}}` : 'these words take no placeholder';
  return z
    .string()
    .trim()
    .min(1)
    .max(1000)
    .refine((text) => namesIn(text).every((name) => allowed.includes(name)), hint)
    .optional();
}

export const wordsSchema = z.strictObject(
  Object.fromEntries(Object.entries(ENGLISH).map(([name, english]) => [name, ownWords(english)])) as Record<
    keyof Words,
    ReturnType<typeof ownWords>
  >,
);

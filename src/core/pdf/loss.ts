/** What a document had, and a PDF that is made from it has not. The evidence lists these codes. */
export type Loss =
  | 'xfa'
  | 'signature'
  | 'calculation'
  | 'stale_value'
  | 'format'
  | 'appearance'
  | 'hidden_fields'
  | 'static_xfa'
  | 'usage_rights'
  | 'validation_data'
  | 'portfolio'
  | 'pdfa'
  | 'pdfua'
  | 'output_intent'
  | 'actions'
  | 'scripts'
  | 'attachments'
  | 'navigation'
  | 'named_objects'
  | 'measurements'
  | 'print_production'
  | 'private_data';

/** Notes a loss, the form field that it concerns, and the fields whose text a calculation could not take as a number. */
export type Lose = (loss: Loss, field?: string, unread?: string[]) => void;

export const ignoreLoss: Lose = () => {};

const MOST_NAMES = 20;

const LONGEST_NAME = 200;

export function quoted(names: Iterable<string>): string {
  const all = [...names];
  const listed = all.slice(0, MOST_NAMES).map((name) => JSON.stringify(name.slice(0, LONGEST_NAME)));
  return listed.join(', ') + (all.length > MOST_NAMES ? ` and ${all.length - MOST_NAMES} more` : '');
}

export const fieldsNamed = (names: Set<string>): string => `the field${names.size > 1 ? 's' : ''} ${quoted(names)}`;

/** For a seal's evidence, which is stored unencrypted and tells nothing of a document's content. */
export const withoutFieldNames = (warning: string): string => warning.replace(/: the fields? ".*/s, '.');

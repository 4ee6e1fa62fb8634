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

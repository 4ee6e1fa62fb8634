/** A whole part with one mark between its thousands, in threes or as India groups them, and decimals after another. */
const GROUPED = /^([1-9]\d{0,2}([,.'’\s])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?$/;
const PLAIN = /^\d+([.,]\d+)?$/;
const EITHER_WAY = /^[1-9]\d{0,2}[.,]\d{3}$/;

/**
 * An amount as a spreadsheet shows it, such as "£1,250.00" or "(1 250,00 €)", as a plain decimal. Gives nothing if it
 * can be read in two ways, or is in another currency than the field's.
 */
export function plainAmount(given: string, field: { currency: string; group: string }): string | undefined {
  const bare = given.replace(field.currency || /\p{Sc}/u, '').trim();
  const [, bracketed, signed] = /^(?:\((.*)\)|[-−](.*))$/.exec(bare) ?? [];
  const digits = (bracketed ?? signed ?? bare).trim();
  const sign = (bracketed ?? signed) === undefined ? '' : '-';
  if (EITHER_WAY.test(digits)) return field.group === ',' ? sign + digits.replace(',', '') : undefined;
  if (PLAIN.test(digits)) return sign + digits.replace(',', '.');
  const [, whole, , decimals] = GROUPED.exec(digits) ?? [];
  return whole && sign + whole.replace(/\D/g, '') + (decimals ? `.${decimals}` : '');
}

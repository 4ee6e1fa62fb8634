// These are noncharacters (Unicode §23.7), which no text holds, and which Markdown treats as it treats letters.

/** Each of these three is followed by a number and by `END`. */
export const VALUE = '\ufdd0';
export const OPEN = '\ufdd1';
export const CLOSE = '\ufdd2';
export const END = '\ufdd3';
/** A bar between the cells of a table. */
export const CELL = '\ufdd4';
/** Where a comment or a section's tag stood. */
export const GAP = '\ufdd5';

export const MARKS = /[\ufdd0-\ufdd5]/g;
export const VALUES = new RegExp(`${VALUE}(\\d*)${END}`, 'g');

/** `text` with each value's mark replaced. A mark without a number stands for nothing. */
export const filledIn = (text: string, print: (number: number) => string): string =>
  text.replace(VALUES, (_, number: string) => (number ? print(Number(number)) : ''));

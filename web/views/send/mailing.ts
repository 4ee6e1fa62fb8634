import { formOf } from '../../../src/client/forms.ts';
import type { Inspection } from '../../../src/core/api/outline.ts';
import { simplified } from '../../../src/core/nearest.ts';

/** A letter or a PDF. Its file's name is its id in the packet. */
export interface Enclosure {
  file: File;
  inspection: Inspection;
}

/** What a column can fill: a placeholder, or a form's field. */
export interface Blank {
  name: string;
  label: string;
  /** What becomes of it without a column. It needs one if this is absent. */
  otherwise?: string;
  /** Whether it can be left empty although a column has its name. */
  canBeEmpty?: boolean;
}

export interface Choices {
  name: string;
  key: string;
  person: string;
  address: string;
  subject: string;
  message: string;
  attach: boolean;
  template: string;
  /** The columns that were chosen by hand, by `placeOf` a blank. An empty one is the choice of none. */
  matches: Record<string, string>;
}

export interface Mailing extends Choices {
  columns: string[];
  enclosures: Enclosure[];
  images: File[];
  templateBlanks: Blank[];
}

/** Stands where a file's name would, which always has an ending. */
export const TEMPLATE = 'template';
export const placeOf = (owner: string, { name }: Blank): string => `${owner}/${name}`;

export const columnNamed = (columns: string[], name: string): string | undefined =>
  columns.find((column) => simplified(column) === simplified(name));

export const columnFor = ({ matches, columns }: Mailing, owner: string, blank: Blank): string =>
  columnNamed(columns, matches[placeOf(owner, blank)] ?? blank.name) ?? '';

export const placeholderBlank = (name: string): Blank => ({
  name,
  label: name,
  ...(name === 'date' && { otherwise: 'The date of sending' }),
});

export function blanksIn(inspection: Inspection): Blank[] {
  if (inspection.kind === 'form')
    return inspection.fields.map(({ name, label }) => ({
      name,
      label: label || name,
      otherwise: 'No column',
      canBeEmpty: true,
    }));
  const asked = inspection.placeholders.filter(({ name, isSection }) => !(isSection && simplified(name) === 'rows'));
  return [...new Set(asked.map(({ name }) => name))].map(placeholderBlank);
}

export const imagesIn = (inspection: Inspection): string[] => (inspection.kind === 'letter' ? inspection.images : []);

/** A letter may name an image with its folder, which a dropped file has lost. */
export const imageNamed = (images: File[], name: string): File | undefined =>
  images.find((image) => image.name.normalize() === name.normalize().split('/').at(-1));

/** What the user has yet to do, as sentences. */
export function findGaps(mailing: Mailing): string[] {
  const { enclosures, images, templateBlanks, name, key, address } = mailing;
  const unmatched = (owner: string, blanks: Blank[]) =>
    blanks.filter((blank) => !blank.otherwise && !columnFor(mailing, owner, blank));
  const blanks = [
    ...enclosures.flatMap(({ file, inspection }) => unmatched(file.name, blanksIn(inspection))),
    ...unmatched(TEMPLATE, templateBlanks),
  ];
  const absent = enclosures.flatMap(({ inspection }) => imagesIn(inspection)).filter((at) => !imageNamed(images, at));
  return [
    ...absent.map((image) => `Drop the image “${image}”, which the letter shows.`),
    ...blanks.map(({ label }) => `Choose a column for “${label}”.`),
    ...(name.trim() ? [] : ['Give the mailing a name.']),
    ...(key ? [] : ['Choose the key column.']),
    ...(address ? [] : ['Choose the address column.']),
  ];
}

const literal = (text: string) => text.replace(/[{}]/g, '$&$&');

/**
 * A column fills the blank of its own name without being told, so only the other choices are written.
 * But the packet's `shared` fields would outrank it.
 */
function fieldsOf(mailing: Mailing, owner: string, blanks: Blank[], shared: object = {}) {
  const fields = blanks.flatMap((blank) => {
    const column = columnFor(mailing, owner, blank);
    const isImplied = column === (columnNamed(mailing.columns, blank.name) ?? '');
    if (isImplied && !Object.hasOwn(shared, blank.name)) return [];
    return [[blank.name, column ? `{${column}}` : null] as const];
  });
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** The one JSON that is checked, sent, and saved for the command. */
export function packetOf(mailing: Mailing): object {
  const { name, key, person, address, subject, message, attach, template } = mailing;
  const fields = fieldsOf(mailing, TEMPLATE, mailing.templateBlanks);
  const documents = mailing.enclosures.map(({ file, inspection }) => {
    const images = imagesIn(inspection).map((at) => [at, literal(imageNamed(mailing.images, at)?.name ?? at)]);
    return {
      id: literal(file.name),
      [inspection.kind === 'letter' ? 'letter' : 'file']: literal(file.name),
      images: images.length > 0 ? Object.fromEntries(images) : undefined,
      fields: fieldsOf(mailing, file.name, blanksIn(inspection), fields),
    };
  });
  const words = { subject: subject.trim() || undefined, message: message.trim() || undefined };
  return {
    schemaVersion: 1,
    key: [`{${key}}`, literal(name.trim())],
    // Rows that share a key, as siblings do, may each be about another person.
    subjects: person ? [person === key ? `{${key}}` : `{#rows}{${person}}{/rows}`] : undefined,
    documents,
    template: template || undefined,
    fields,
    recipients: [{ channel: 'email', address: `{${address}}`, ...words, attach, downloadName: literal(name.trim()) }],
  };
}

export function formFor(mailing: Mailing, roster: File, passwords: string[]): FormData {
  const parts = mailing.enclosures.flatMap(({ file, inspection }): [string, File | undefined][] => [
    [file.name, file],
    ...imagesIn(inspection).map((at): [string, File | undefined] => [
      `${file.name}/${at}`,
      imageNamed(mailing.images, at),
    ]),
  ]);
  return formOf('packet', packetOf(mailing), [['rows', roster], ...parts], passwords);
}

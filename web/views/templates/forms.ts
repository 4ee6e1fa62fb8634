// A template as the API takes it: a form with its JSON, logo and fonts.
import { formOf } from '../../../src/client/forms.ts';

export const LOGO_ENDINGS = ['.png', '.jpg', '.jpeg'];
export const FONT_ENDINGS = ['.ttf', '.otf', '.ttc'];
export const ENDINGS = ['.json', ...LOGO_ENDINGS, ...FONT_ENDINGS];

export async function formOfDropped(files: File[]): Promise<FormData> {
  const [json, another] = files.filter(({ name }) => /\.json$/i.test(name));
  if (!json || another) throw new Error('Drop one JSON file, together with the files that it names.');
  const {
    logo,
    font,
    fonts = [],
    ...fields
  } = await new Response(json).json().then(Object, () => {
    throw new Error(`${json.name} is not JSON.`);
  });
  function named(given: unknown): File | undefined {
    const file = files.find(({ name }) => name === String(given).split(/[\\/]/).at(-1));
    if (given && !file) throw new Error(`${json?.name} names ${given}. Drop them together.`);
    return file;
  }
  const listed = [fonts].flat().map((each): [string, File | undefined] => ['fonts', named(each)]);
  const parts = [...Object.entries({ logo: named(logo), font: named(font) }), ...listed];
  const unnamed = files.filter((file) => file !== json && !parts.some(([, part]) => part === file));
  if (unnamed.length > 0) {
    throw new Error(
      `Nothing was added, since ${json.name} does not name ${unnamed.map(({ name }) => name).join(' or ')}. Name a logo as "logo" and fonts in "fonts", or drop it without them.`,
    );
  }
  return formOf('template', fields, parts);
}

/** `typed` has the inputs of the designer. Those left empty are left out. */
export function formOfTyped(typed: FormData, fallbacks: Record<string, string> = {}): FormData {
  const text = (name: string) => String(typed.get(name) ?? '').trim() || fallbacks[name];
  const texts = (names: string[], prefix = '') => Object.fromEntries(names.map((name) => [name, text(prefix + name)]));
  function band(name: string) {
    const places = texts(['left', 'center', 'right'], `${name}.`);
    return Object.values(places).some(Boolean) ? places : undefined;
  }
  const [title, lines] = [text('cover.title'), text('cover.lines')?.split(/\r?\n/)];
  const fields = {
    ...texts(['name', 'version', 'owner', 'reviewBy', 'title', 'language', 'colour', 'watermark']),
    header: band('header'),
    footer: band('footer'),
    cover: title || lines ? { title, lines } : undefined,
  };
  const chosen = (name: string) =>
    (typed.getAll(name) as File[]).filter((file) => file.name).map((file): [string, File] => [name, file]);
  return formOf('template', fields, [...chosen('logo'), ...chosen('fonts')]);
}

import { invalid, orUndefined } from '../../errors.ts';
import { normalised } from '../../pdf/forms/names.ts';
import { filledIn, VALUE } from './marks.ts';
import type { Picture } from './tree.ts';

const SCHEMES = ['https:', 'http:', 'mailto:', 'tel:'];
const POINTS: Record<string, number> = { mm: 72 / 25.4, cm: 72 / 2.54, in: 72, pt: 1, px: 0.75, '': 0.75 };

/** A value that starts a target is an address. Any later one is escaped, so it adds no path, parameter or recipient. */
export function linkTarget(written: string, values: string[]): string {
  let isAddress = written.startsWith(VALUE);
  const filled = filledIn(written, (number) => {
    const value = (values[number] ?? '').trim().replace(/\p{Cs}/gu, '\ufffd');
    const printed = isAddress ? value : encodeURIComponent(value);
    isAddress = false;
    if (/^tel:/i.test(written)) return printed.replaceAll('%2B', '+').replaceAll('%20', '');
    return /^mailto:/i.test(written) ? printed.replace('%40', '@') : printed;
  });
  const url = orUndefined(() => new URL(filled.replace(/^www\./i, 'https://$&')));
  if (url && SCHEMES.includes(url.protocol)) return url.href;
  throw invalid(`A link leads to "${filled.slice(0, 200)}". Start its target with https://, http://, mailto: or tel:.`);
}

/** The name by which a packet supplies an image. */
export function imageName(written: string): string {
  if (written.includes(VALUE)) {
    throw invalid('An image\'s name cannot hold a placeholder. Give it a plain name, and its path in "images".');
  }
  if (/^(\/\/|[a-z][a-z\d+.-]+:)/i.test(written)) {
    const shown = written.slice(0, 80);
    throw invalid(`The image "${shown}" is a URL, which is never fetched. Supply it as a file, and write its name.`);
  }
  const name = normalised(orUndefined(() => decodeURIComponent(written)) ?? written);
  if (name === '' || name.length > 200) throw invalid("An image's name must have 1 to 200 characters.");
  return name;
}

export function imageWidth(written: string): Picture['width'] {
  const [, number, unit = ''] = /^"?(\d+(?:\.\d+)?) ?(mm|cm|in|pt|px|%)?"? ?$/.exec(written) ?? [];
  if (!(Number(number) > 0)) throw invalid(`{width=${written}} is no width. Write one such as 40mm, 2in or 50%.`);
  return unit === '%' ? { share: Number(number) / 100 } : { points: Number(number) * (POINTS[unit] ?? 1) };
}

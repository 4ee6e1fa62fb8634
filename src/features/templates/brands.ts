import { machineFonts } from '../../adapters/fonts/machine.ts';
import { asBuffer } from '../../core/bytes.ts';
import { type Brand, prepareBrand } from '../../core/pdf/brand/brand.ts';
import type { Design } from '../../core/pdf/brand/design.ts';
import { loadTypeface, type Typeface } from '../../core/pdf/text/typeface.ts';
import type { Words } from './words.ts';

/** A template as it is sent to a thread. Its files are in shared memory, so sending it copies none. */
export interface LoadedTemplate {
  digest: string;
  design: Design & { words?: Partial<Words> };
  logo: Uint8Array | undefined;
  /** In order of preference. */
  fonts: Uint8Array[];
}

const KEPT = 8;
const brands = new Map<string, Brand>();
let builtIn: Promise<Typeface> | undefined;

/** Decoding a logo and loading a font are done once a thread. */
export async function loadBrand({ digest, design, logo, fonts }: LoadedTemplate): Promise<Brand> {
  const brand =
    brands.get(digest) ??
    (await prepareBrand(design, { logo: logo && Buffer.from(logo), fonts: fonts.map(asBuffer) }, machineFonts));
  brands.delete(digest);
  for (const oldest of [...brands.keys()].slice(0, 1 - KEPT)) brands.delete(oldest);
  brands.set(digest, brand);
  return brand;
}

export function builtInTypeface(): Promise<Typeface> {
  builtIn ??= loadTypeface([], undefined, machineFonts);
  return builtIn;
}

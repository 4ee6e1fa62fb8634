import { machineFonts } from '../../adapters/fonts/machine.ts';
import { asBuffer } from '../../core/bytes.ts';
import { type Brand, prepareBrand } from '../../core/pdf/brand/brand.ts';
import type { Design } from '../../core/pdf/brand/design.ts';
import { loadTypeface, type Typeface } from '../../core/pdf/text/typeface.ts';
import { Recent } from '../../core/recent.ts';
import type { Words } from './words.ts';

/** A template as it is sent to a thread. Its files are in shared memory, so sending it copies none. */
export interface LoadedTemplate {
  digest: string;
  design: Design & { words?: Partial<Words> };
  logo: Uint8Array | undefined;
  /** In order of preference. */
  fonts: Uint8Array[];
}

const brands = new Recent<Brand>(8);
let builtIn: Promise<Typeface> | undefined;

/** Decoding a logo and loading a font are done once a thread. */
export async function loadBrand({ digest, design, logo, fonts }: LoadedTemplate): Promise<Brand> {
  const files = () => ({ logo: logo && Buffer.from(logo), fonts: fonts.map(asBuffer) });
  return brands.get(digest) ?? brands.set(digest, await prepareBrand(design, files(), machineFonts));
}

export function builtInTypeface(): Promise<Typeface> {
  builtIn ??= loadTypeface([], undefined, machineFonts);
  return builtIn;
}

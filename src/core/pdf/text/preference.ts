import { SCRIPT_NAMES } from './scripts.ts';
import type { Traits } from './traits.ts';

/** The forms of the ideographs, by the ending of a font's name and by its bit in `ulCodePageRange`. */
const CODE_PAGES = { JP: 17, SC: 18, KR: 19, TC: 20, HK: 20 };
const SPECIAL = /\b(mono|display|math|music|unjoined|nastaliq|rashi|unifont)\b/i;
/** A face that is further from regular than this looks bold, thin or slanted beside others. */
const NEARLY_REGULAR = 100;

export type Variant = keyof typeof CODE_PAGES;

export function variantFor(tag = 'und'): Variant {
  const [language, ...subtags] = tag.toLowerCase().split('-');
  const has = (...some: string[]) => some.some((subtag) => subtags.includes(subtag));
  if (language === 'ja') return 'JP';
  if (language === 'ko') return 'KR';
  if (has('hans') || (language !== 'zh' && language !== 'yue')) return 'SC';
  if (language === 'yue' || has('hk', 'mo')) return 'HK';
  return has('hant', 'tw') ? 'TC' : 'SC';
}

/** What `byPreference` comes to where Noto is installed, for a program that takes only names. */
export function notoFamilies(variant: Variant): string[] {
  const scripts = SCRIPT_NAMES.map((name) => name.replace('_', ' '));
  return ['Noto Sans', ...[...scripts, `CJK ${variant}`].map((name) => `Noto Sans ${name}`)];
}

/** `fonts`, the best for a script first. Those that are equally good stay in their order. */
export function byPreference<Font extends { traits: Traits }>(fonts: Font[], script: string, variant: Variant): Font[] {
  function faultsOf({ family, irregularity, isSans, codePages }: Traits): boolean[] {
    const stated = /\b(JP|SC|KR|TC|HK)$/.exec(family)?.[0];
    const isVariant = stated ? stated === variant : (codePages & (1 << CODE_PAGES[variant])) !== 0;
    const isMeant = script === 'CJK' ? isVariant : family.toLowerCase().includes(script.toLowerCase());
    // The gravest first. Noto Sans matches the built-in font, and a CJK font is much to load for one symbol.
    return [
      irregularity > NEARLY_REGULAR,
      SPECIAL.test(family),
      !isSans,
      !isMeant,
      script !== 'CJK' && stated !== undefined,
      !family.startsWith('Noto Sans'),
    ];
  }
  const scored = fonts.map((font) => ({
    font,
    score: faultsOf(font.traits).reduce((score, fault) => 2 * score + Number(fault), 0),
  }));
  return scored.sort((a, b) => a.score - b.score).map(({ font }) => font);
}

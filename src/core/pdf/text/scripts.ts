import { invalid, type JobError } from '../../errors.ts';

export interface Script {
  /** As it stands in the names of fonts. */
  name: string;
  /** Matches a text that starts with one of its characters. */
  pattern: RegExp;
}

/** Scripts in daily use. Each has a Noto font of its name. */
export const SCRIPT_NAMES =
  `Latin Greek Cyrillic Arabic Hebrew Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam
  Sinhala Thai Lao Khmer Myanmar Tibetan Armenian Georgian Ethiopic Syriac Thaana Mongolian Cherokee Canadian_Aboriginal
  Tifinagh Nko Adlam Vai Yi Ol_Chiki Meetei_Mayek Javanese Balinese Sundanese`.split(/\s+/);
const CJK = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Bopomofo}\u3000-\u30ff\uff00-\uffef]/u;

let scripts: Script[] | undefined;

export function scriptOf(text: string): Script | undefined {
  scripts ??= [
    { name: 'CJK', pattern: CJK },
    ...SCRIPT_NAMES.map((name) => ({
      name: name.replace('_', ' '),
      pattern: new RegExp(`^\\p{Script_Extensions=${name}}`, 'u'),
    })),
  ];
  return scripts.find(({ pattern }) => pattern.test(text));
}

/** The rejection for a character that no font has, wherever it was to be drawn. */
export function noGlyphFor(text: string): JobError {
  const [character = ''] = text;
  const code = `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
  const named = /[\p{Cc}\p{Cs}]/u.test(character) ? `the character ${code}` : `"${character}" (${code})`;
  const font = fontFor(character);
  const remedy = font
    ? `Install ${font[0]} (${font[1]} in Debian), or list a font that has it in the template's "fonts".`
    : `Change the text, or list a font that has it in the template's "fonts".`;
  return invalid(`The fonts have no glyph for ${named}. ${remedy}`);
}

function fontFor(character: string): [font: string, debianPackage: string] | undefined {
  if (/\p{C}/u.test(character)) return undefined;
  // Noto's emoji in Debian are pictures in colour, which have no outlines to embed.
  if (/\p{Extended_Pictographic}|\p{Emoji_Presentation}/u.test(character)) return ['Symbola', 'fonts-symbola'];
  if (/[\u{20000}-\u{2ffff}]/u.test(character)) return ['Hanazono Mincho', 'fonts-hanazono'];
  const name = scriptOf(character)?.name;
  if (name === 'CJK') return ['Noto Sans CJK', 'fonts-noto-cjk'];
  if (name === 'Tibetan') return ['Noto Serif Tibetan', 'fonts-noto-core'];
  const hasOwn = name !== undefined && !['Latin', 'Greek', 'Cyrillic'].includes(name);
  return [hasOwn ? `Noto Sans ${name}` : 'the Noto fonts', 'fonts-noto-core'];
}

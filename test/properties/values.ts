import fc from 'fast-check';
import { Ref, Verbatim } from '../../src/core/pdf/syntax/objects.ts';
import { randomFrom } from './random.ts';

// Bytes that mean something to a lexer are as likely as all the others together.
const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('()\\\r\n#/<>%079 ')));
export const bytes = fc.array(byte, { maxLength: 40 }).map((list) => Buffer.from(list));
const name = bytes.map((given) => given.toString('latin1').replaceAll('\0', ''));
const real = fc.stringMatching(/^[+-]?(\d{1,5}\.\d{0,4}|\.\d{1,4})$/).map((text) => new Verbatim(text));
const ref = fc.tuple(fc.nat(), fc.nat(65535)).map(([number, generation]) => new Ref(number, generation));

/** Any direct object. */
export const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.integer(), fc.boolean(), fc.constant(null), real, bytes, name, ref),
    fc.array(tie('value')),
    fc.array(fc.tuple(name, tie('value'))).map((entries) => new Map(entries)),
  ),
}));

const hex = (code) => code.toString(16).padStart(2, '0');
const ESCAPES = { 8: '\\b', 9: '\\t', 10: '\\n', 12: '\\f', 13: '\\r', 40: '\\(', 41: '\\)', 92: '\\\\' };

/** One of the ways in which ISO 32000-2 §7.3 lets a producer write `given`. It shares no code with our writer. */
export function spell(given, seed) {
  const { pick, oneIn } = randomFrom(seed);
  const space = () => pick([' ', '\n', '\r', '\r\n', '\t', '\f', '\0', '  ', '% ) >> endobj\n', '%\r']);
  // A delimiter needs no space beside it.
  const join = (tokens) =>
    tokens.reduce((all, token) => {
      const isDelimited = /[)>[\]<]$/.test(all) || /^[(<[\]/>]/.test(token);
      return all + (isDelimited && oneIn(2) ? '' : space()) + token;
    });
  const inName = (code) =>
    /[^!-~]|[#%()/<>[\]{}]/.test(String.fromCharCode(code)) || oneIn(5) ? `#${hex(code)}` : String.fromCharCode(code);
  const inLiteral = (code) => {
    const ways = [`\\${code.toString(8).padStart(3, '0')}`, ESCAPES[code] ?? String.fromCharCode(code)];
    return pick(code === 10 ? [...ways, '\r\n', '\r\\\n'] : ways) + (oneIn(9) ? pick(['\\\n', '\\\r\n']) : '');
  };
  const inHex = (code) =>
    oneIn(2)
      ? hex(code)
      : hex(code)
          .toUpperCase()
          .split('')
          .join(pick(['', ' ', '\n']));

  function write(item) {
    if (typeof item === 'string') return `/${[...Buffer.from(item, 'latin1')].map(inName).join('')}`;
    if (typeof item === 'number') return `${item < 0 ? '-' : pick(['', '+'])}${pick(['', '00'])}${Math.abs(item)}`;
    if (item instanceof Ref) return join([`${item.number}`, `${item.generation}`, 'R']);
    if (item instanceof Verbatim) return item.text;
    if (item instanceof Map) return join(['<<', ...[...item].flat().map(write), '>>']);
    if (Array.isArray(item)) return join(['[', ...item.map(write), ']']);
    if (!Buffer.isBuffer(item)) return String(item);
    return oneIn(2) ? `(${[...item].map(inLiteral).join('')})` : `<${[...item].map(inHex).join('')}>`;
  }
  return write(given);
}

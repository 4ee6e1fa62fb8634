import { type PdfValue, Ref, Verbatim } from './objects.ts';

/** PDF syntax for a value, one character a byte. Output format 1 depends on every choice here. */
export function serialize(value: PdfValue): string {
  if (typeof value === 'string') return serializeName(value);
  if (typeof value === 'number')
    return Number.isInteger(value) ? String(value) : value.toFixed(6).replace(/\.?0+$/, '');
  if (value === null || typeof value === 'boolean') return String(value);
  if (value instanceof Ref) return `${value.number} ${value.generation} R`;
  if (value instanceof Verbatim) return value.text;
  if (Array.isArray(value)) return `[${value.map(serialize).join(' ')}]`;
  if (Buffer.isBuffer(value)) return serializeString(value);
  let text = '<<';
  for (const [key, entry] of value) text += `${serializeName(key)} ${serialize(entry)}`;
  return `${text}>>`;
}

const NEEDS_ESCAPE = /[^!-~]|[#%()/<>[\]{}]/g;
const UNUSUAL = /\W/;

function serializeName(name: string): string {
  if (!UNUSUAL.test(name)) return `/${name}`;
  return `/${name.replace(NEEDS_ESCAPE, (byte) => `#${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)}`;
}

function serializeString(bytes: Buffer): string {
  const text = bytes.toString('latin1');
  return /[^ -~]/.test(text) ? `<${bytes.toString('hex')}>` : `(${text.replace(/[\\()]/g, '\\$&')})`;
}

export const operands = (...numbers: number[]) => numbers.map(serialize).join(' ');

import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or UTF-16 with a byte order mark, as the WHATWG Encoding Standard decodes it. Else it throws what `fault` makes. */
export function decodeText(bytes: Uint8Array, fault: (line: number) => Error): string {
  const text = legacyHookDecode(bytes, 'utf-8');
  const at = text.search(/[\0\ufffd]/);
  if (at === -1) return text;
  throw fault(text.slice(0, at).split('\n').length);
}

import { malformed } from '../damage.ts';
import { exceeded, LIMITS } from '../limits.ts';
import { Lexer } from '../syntax/lexer.ts';
import type { PdfValue } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';

/** The decoded contents of an object stream (ISO 32000-2 §7.5.7). */
export class ObjectStream {
  readonly data: Buffer;
  readonly members = new Map<number, { index: number; start: number }>();

  constructor(data: Buffer, count: number | undefined, first: number | undefined) {
    if (count === undefined || first === undefined) throw malformed('an object stream has no index');
    if (count > LIMITS.objects) throw exceeded('objects');
    this.data = data;
    const lexer = new Lexer(data);
    for (let index = 0; index < count; index++) {
      const number = lexer.digits();
      const offset = lexer.digits();
      if (number === undefined || offset === undefined || first + offset > data.length) {
        throw malformed('an object stream cannot be read');
      }
      this.members.set(number, { index, start: first + offset });
    }
  }

  member(number: number): { index: number; start: number } {
    const member = this.members.get(number);
    if (!member) throw malformed(`object ${number} is missing from its object stream`);
    return member;
  }

  value(number: number): PdfValue {
    return parseValue(new Lexer(this.data, this.member(number).start));
  }
}

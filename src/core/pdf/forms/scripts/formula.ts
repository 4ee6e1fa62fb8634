import { fieldAt, simpleCalculationAt } from './references.ts';
import { after, type Script, type Token } from './script.ts';

/** Computes a value from the numbers that each name stands for. A group's name stands for all of its fields. */
export type Formula = (numbersOf: (name: string) => number[]) => number;

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const OPERATIONS = new Map<string, (numbers: number[]) => number>([
  ['SUM', sum],
  ['AVG', (numbers) => sum(numbers) / numbers.length],
  ['PRD', (numbers) => numbers.reduce((product, number) => product * number)],
  ['MIN', (numbers) => numbers.reduce((least, number) => Math.min(least, number))],
  ['MAX', (numbers) => numbers.reduce((most, number) => Math.max(most, number))],
]);
const OPERATORS = new Map<string, (left: number, right: number) => number>([
  ['+', (left, right) => left + right],
  ['-', (left, right) => left - right],
  ['*', (left, right) => left * right],
  ['/', (left, right) => left / right],
]);
const DEEPEST = 100;

/** The two kinds of calculation that Acrobat's editor writes. */
export function formulaOf({ tokens }: Script): Formula | undefined {
  const simple = simpleCalculationAt(tokens, 0);
  const operation = simple?.end === tokens.length && OPERATIONS.get(simple.operation);
  if (!simple || !operation) return new Notation(tokens).formula();
  return (numbersOf) => {
    const numbers = simple.literals.flatMap(({ names }) => names.flatMap(numbersOf));
    return numbers.length === 0 ? 0 : operation(numbers);
  };
}

/** Simplified field notation, as it is stored: `event.value = AFMakeNumber(getField("a").value) * 2`. */
class Notation {
  readonly #tokens: Token[];
  #at = 0;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  formula(): Formula | undefined {
    const formula = this.#take('event', '.', 'value', '=') ? this.#sum(0) : undefined;
    return this.#at === this.#tokens.length ? formula : undefined;
  }

  #sum(depth: number): Formula | undefined {
    return this.#series(['+', '-'], () => this.#series(['*', '/'], () => this.#factor(depth + 1)));
  }

  #series(signs: string[], operand: () => Formula | undefined): Formula | undefined {
    const first = operand();
    const rest: [(left: number, right: number) => number, Formula][] = [];
    while (first) {
      const operator = OPERATORS.get(signs.find((sign) => this.#take(sign)) ?? '');
      if (!operator)
        return (numbers) => rest.reduce((left, [apply, right]) => apply(left, right(numbers)), first(numbers));
      const next = operand();
      if (!next) break;
      rest.push([operator, next]);
    }
    return undefined;
  }

  #factor(depth: number): Formula | undefined {
    const token = this.#tokens[this.#at];
    if (depth > DEEPEST) return undefined;
    if (token?.kind === 'number') {
      this.#at++;
      return () => Number(token.text);
    }
    if (this.#take('-')) {
      const negated = this.#factor(depth + 1);
      return negated && ((numbersOf) => -negated(numbersOf));
    }
    if (!this.#take('(')) return this.#field();
    const inner = this.#sum(depth);
    return this.#take(')') ? inner : undefined;
  }

  #field(): Formula | undefined {
    if (!this.#take('AFMakeNumber', '(')) return undefined;
    this.#take('this', '.');
    const field = fieldAt(this.#tokens, this.#at);
    this.#at = field?.end ?? this.#at;
    if (!field || !this.#take('.', 'value', ')')) return undefined;
    return (numbersOf) => {
      const [number = Number.NaN, ...others] = numbersOf(field.literals[0].token.text);
      return others.length === 0 ? number : Number.NaN;
    };
  }

  #take(...texts: string[]): boolean {
    const end = after(this.#tokens, this.#at, ...texts);
    this.#at = end ?? this.#at;
    return end !== undefined;
  }
}

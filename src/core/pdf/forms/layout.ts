import { invalid, type JobError } from '../../errors.ts';
import { operands } from '../syntax/serialize.ts';
import type { Typesetter } from '../text/typesetter.ts';
import type { Frame } from './frame.ts';
import type { Style } from './style.ts';

const PADDING = 2;
const [SMALLEST_SIZE, USUAL_SIZE] = [4, 12];
/** In ems. Baselines follow from these and not from the text, so that neighbouring fields line up. */
const [LEADING, CAP_HEIGHT] = [1.2, 0.7];
const HIGHLIGHT = '0.6 0.76 0.85 rg';

/** Sets text in one widget. What is too long is made smaller, since a flattened field cannot scroll. */
export class Layout {
  readonly #typesetter: Typesetter;
  readonly #frame: Frame;
  readonly #style: Style;
  readonly #margin: number;
  readonly #width: number;
  readonly #height: number;

  constructor(typesetter: Typesetter, frame: Frame, style: Style) {
    this.#typesetter = typesetter;
    this.#frame = frame;
    this.#style = style;
    this.#margin = frame.inset + Math.min(PADDING, frame.width / 10);
    this.#width = frame.width - 2 * this.#margin;
    this.#height = frame.height - 2 * frame.inset;
  }

  line(text: string): string {
    const size = this.#sizeFor(this.#width / this.#typesetter.width(text, 1));
    return this.#aligned(text, size, this.#frame.height / 2);
  }

  /** One character in each of `cells` equal parts. */
  comb(text: string, cells: number): string {
    const characters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
    if (characters.length > cells) return this.line(text);
    const cell = this.#frame.width / cells;
    const widest = characters.reduce((most, character) => Math.max(most, this.#typesetter.width(character, 1)), 0);
    const size = this.#sizeFor(cell / widest);
    const first = Math.floor((cells - characters.length) * this.#style.alignment);
    const placed = characters.map((character, index) => {
      const left = (first + index + 0.5) * cell - this.#typesetter.width(character, size) / 2;
      return this.#placed(character, size, left, this.#frame.height / 2);
    });
    return placed.join('');
  }

  paragraphs(text: string): string {
    for (let size = this.#largest(USUAL_SIZE); ; size = Math.max(SMALLEST_SIZE, size * 0.92)) {
      const lines = this.#typesetter.wrap(text.trimEnd(), size, this.#width);
      if (lines.length <= this.#rowsAt(size)) {
        return lines.map((line, row) => this.#aligned(line, size, this.#middleOf(row, size))).join('');
      }
      if (size <= SMALLEST_SIZE) throw tooLong();
    }
  }

  /** The rows from `top` on, or from as near to it as shows the first that is chosen. */
  list(rows: { label: string; isChosen: boolean }[], top: number): string {
    const size = this.#largest(USUAL_SIZE);
    const [count, chosen] = [this.#rowsAt(size), rows.findIndex(({ isChosen }) => isChosen)];
    const first = chosen === -1 ? top : Math.max(chosen - count + 1, Math.min(top, chosen));
    const { inset, width } = this.#frame;
    const shown = rows.slice(first, first + count).map(({ label, isChosen }, row) => {
      const middle = this.#middleOf(row, size);
      const band = operands(inset, middle - (size * LEADING) / 2, width - 2 * inset, size * LEADING);
      const fitting = Math.max(SMALLEST_SIZE, this.#width / this.#typesetter.width(label, 1));
      return (
        (isChosen ? `q ${HIGHLIGHT} ${band} re f Q\n` : '') + this.#aligned(label, Math.min(size, fitting), middle)
      );
    });
    return shown.join('');
  }

  #sizeFor(fitting: number): number {
    const wanted = this.#largest(this.#height / LEADING);
    if (fitting < Math.min(wanted, SMALLEST_SIZE)) throw tooLong();
    return Math.min(wanted, fitting);
  }

  #largest(automatic: number): number {
    return Math.max(1, Math.min(this.#style.size || automatic, this.#height));
  }

  #rowsAt(size: number): number {
    return Math.max(1, Math.floor(this.#height / (size * LEADING)));
  }

  #middleOf(row: number, size: number): number {
    const { height, inset } = this.#frame;
    return height - inset - (row + 0.5) * Math.min(size * LEADING, this.#height);
  }

  #aligned(text: string, size: number, middle: number): string {
    const spare = Math.max(0, this.#width - this.#typesetter.width(text, size));
    return this.#placed(text, size, this.#margin + spare * this.#style.alignment, middle);
  }

  #placed(text: string, size: number, left: number, middle: number): string {
    if (!text) return '';
    const baseline = middle - (size * CAP_HEIGHT) / 2;
    return `q 1 0 0 1 ${operands(left, baseline)} cm ${this.#typesetter.line(text, size).content} Q\n`;
  }
}

function tooLong(): JobError {
  return invalid(`Its value does not fit, even at ${SMALLEST_SIZE} points. Shorten it.`);
}

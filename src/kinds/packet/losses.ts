import { invalid } from '../../core/errors.ts';
import type { PacketInputFacts } from '../../core/evidence/statement.ts';
import { fieldsNamed, type Lose, type Loss } from '../../core/pdf/loss.ts';
import type { Packet } from './schema.ts';

/** Each follows `Document "id"`. docs/packets.md lists them. */
const MEANINGS: Record<Loss, string> = {
  xfa: 'lost its dynamic XFA form',
  signature: 'lost its own signature, with the field that showed it',
  calculation: 'lost a calculation, so the value stays as it was given or found',
  stale_value: 'had a calculated value that was out of date, and was calculated anew',
  format: 'has a format script that cannot be followed, so the value is shown plain',
  appearance: 'has text that no font has or that does not fit, so each viewer draws it in its own way',
  hidden_fields: 'lost what no page shows on screen',
  static_xfa: 'lost its XFA version of the form, and keeps the ordinary fields',
  usage_rights: 'lost its usage rights for Adobe Reader',
  validation_data: 'lost validation data or attestations that served no signature',
  portfolio: 'is a portfolio, which the output is not',
  pdfa: 'claims PDF/A, which the output does not',
  pdfua: 'claims PDF/UA, which the output does not',
  output_intent: 'lost its output intent, which says what its colours mean',
  actions: 'lost something that it did on opening, printing or a click',
  scripts: 'has scripts that were dropped, or that may no longer find their fields or functions',
  attachments: 'lost the attachments of the whole document',
  navigation: 'lost links, bookmarks or article threads that do not lead within one part',
  named_objects: 'lost page templates or other objects that scripts use by name',
  measurements: 'lost the scale for measuring on a page that was shrunk',
  print_production: 'lost its document parts or separation data for printing',
  private_data: "lost its producer's private data",
};

const NEEDS_LEAVE = { xfa: 'is a dynamic XFA form', signature: 'has a signature of its own' };

/** What one document loses in a packet's outputs. It keeps the document's facts up to date. */
export class Losses {
  /** The names of its fields that the packet gave a value. */
  given: Pick<Set<string>, 'has'> = new Set();
  readonly #found: PacketInputFacts;
  readonly #fields = new Map<string, Set<string>>();
  readonly #unread = new Map<string, string[]>();

  constructor(found: PacketInputFacts) {
    this.#found = found;
  }

  readonly lose: Lose = (loss, field, unread) => {
    // It was the renderer that made a letter's claim, and not the sender.
    if (loss === 'pdfua' && this.#found.letter) return;
    if (field !== undefined && unread) this.#unread.set(field, unread);
    if (!this.#found.losses.includes(loss)) this.#found.losses.push(loss);
    if (field !== undefined) this.#fields.set(loss, (this.#fields.get(loss) ?? new Set()).add(field));
  };

  /** Throws if it has lost what only the packet may give up. */
  check(allow: Packet['allow']): void {
    const { id, losses } = this.#found;
    const loss = (['xfa', 'signature'] as const).find((kind) => losses.includes(kind) && !allow.includes(kind));
    if (loss) {
      throw invalid(
        `Document "${id}" ${NEEDS_LEAVE[loss]}, which cannot be kept. To do without it, add "allow": ["${loss}"].`,
      );
    }
    const stale = new Set([...(this.#fields.get('calculation') ?? [])].filter((name) => !this.given.has(name)));
    if (stale.size > 0 && !allow.includes('calculation')) {
      const unread = new Set([...stale].flatMap((name) => this.#unread.get(name) ?? []));
      if (unread.size > 0) {
        throw invalid(
          `Document "${id}" cannot calculate ${fieldsNamed(stale)}: the text in ${fieldsNamed(unread)} is not a plain number. ` +
            'Give a number such as 1250.5, of at most 15 digits.',
        );
      }
      throw invalid(
        `Document "${id}" calculates ${fieldsNamed(stale)} in a way that cannot be done or carried over. ` +
          'Give the value in "fields", or add "allow": ["calculation"] to keep the one that it has.',
      );
    }
  }

  get warnings(): string[] {
    return this.#found.losses.map((loss) => {
      const fields = this.#fields.get(loss);
      return `Document "${this.#found.id}" ${MEANINGS[loss as Loss]}${fields ? `: ${fieldsNamed(fields)}` : ''} (${loss}).`;
    });
  }
}

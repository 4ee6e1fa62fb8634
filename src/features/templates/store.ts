import type { Store } from '../../adapters/database/store.ts';
import { invalid } from '../../core/errors.ts';
import type { LoadedTemplate } from './brands.ts';
import { FONT_SEPARATOR, listTemplates, type TemplateSummary, templateContent } from './queries.ts';

const KEPT = 16;

declare module '../../engine/context.ts' {
  interface Context {
    templates: TemplateStore;
  }
}

/** Finds templates, and keeps the last few ready for the threads. A version never changes, so none goes stale. */
export class TemplateStore {
  readonly #store: Store;
  readonly #versions = new Map<string, TemplateSummary>();
  readonly #looks = new Map<string, Promise<LoadedTemplate>>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** `reference` is `name@version`, or a name alone for the version that was added last. */
  async find(tenant: string, reference: string): Promise<TemplateSummary> {
    const known = this.#versions.get(`${tenant} ${reference}`);
    if (known) return known;
    const [name = '', version] = reference.split(/@(.*)/s);
    const versions = await this.#store.read((db) => listTemplates(db, tenant, name));
    const found = versions.findLast((template) => template.version === (version ?? template.version));
    if (!found) throw invalid(`There is no template ${reference}. Add it with "chancery templates add".`);
    this.#versions.set(`${tenant} ${name}@${found.version}`, found);
    return found;
  }

  look(digest: string): Promise<LoadedTemplate> {
    const look = this.#looks.get(digest) ?? this.#load(digest);
    this.#looks.delete(digest);
    for (const oldest of [...this.#looks.keys()].slice(0, 1 - KEPT)) this.#looks.delete(oldest);
    this.#looks.set(digest, look);
    return look;
  }

  async #load(digest: string): Promise<LoadedTemplate> {
    try {
      const { design, logo, font } = await this.#store.read((db) => templateContent(db, digest));
      const fonts = font?.split(FONT_SEPARATOR).map(shared) ?? [];
      return { digest, design: JSON.parse(design), logo: logo === null ? undefined : shared(logo), fonts };
    } catch (error) {
      this.#looks.delete(digest);
      throw error;
    }
  }
}

function shared(base64: string): Uint8Array {
  const bytes = Buffer.from(base64, 'base64');
  const copy = new Uint8Array(new SharedArrayBuffer(bytes.length));
  copy.set(bytes);
  return copy;
}

export function isOverdue({ reviewBy }: TemplateSummary, now: number): boolean {
  return reviewBy < new Date(now).toISOString().slice(0, 10);
}

export function overdueWarning(template: TemplateSummary, now: number): string | undefined {
  const { name, version, reviewBy, owner } = template;
  return isOverdue(template, now)
    ? `The review of template ${name}@${version} is overdue since ${reviewBy}. Ask its owner, ${owner}.`
    : undefined;
}

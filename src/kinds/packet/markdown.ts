import { machineFonts } from '../../adapters/fonts/machine.ts';
import { type Input, readInput } from '../../adapters/threads/input.ts';
import { Typst } from '../../adapters/typst/typst.ts';
import { about, invalid } from '../../core/errors.ts';
import { LARGEST_LETTER, type LetterOutline } from '../../core/letters/letter.ts';
import { MarkdownLetter } from '../../core/letters/markdown/letter.ts';
import { inkOf, placeImages, sizeOf, titleOf, writingDirection } from '../../core/letters/markdown/page.ts';
import { setXmp } from '../../core/pdf/compose/identity.ts';
import { type Image, memoryFor, prepareImage } from '../../core/pdf/images/image.ts';
import { accessibleXmp } from '../../core/pdf/metadata/xmp.ts';
import { Recent } from '../../core/recent.ts';
import type { LoadedTemplate } from '../../features/templates/brands.ts';
import { type LetterSetting, scopeFor } from './letters.ts';
import { memoryOfLayout } from './memory.ts';
import type { PacketDocument } from './schema.ts';
import { naming, type Opened, surveyLetter } from './sources.ts';

const LARGEST_IMAGE = 32 * 2 ** 20;
const LARGEST_KEPT_IMAGE = 2 ** 20;
/** Milliseconds without a letter, after which a thread forgets those that it has seen. */
const IDLE = 1000;

const compilers = new Recent<Typst>(4);
/** These two are by digest. */
const letters = new Recent<MarkdownLetter>(8);
const images = new Recent<Image>(8);
let idle: NodeJS.Timeout | undefined;

export const outlineMarkdown = (bytes: Buffer): LetterOutline => new MarkdownLetter(bytes).outline();

/** Fills a letter, and says what memory it needs. It is laid out, and its images are decoded, only when it is opened. */
export function surveyMarkdown(
  document: PacketDocument,
  files: { letter: Input; images: Map<string, Input> },
  setting: LetterSetting,
) {
  const { id, paper = 'a4' } = document;
  const { look, time } = setting;
  const { language, colour } = look?.design ?? {};
  idle = idle?.refresh() ?? setTimeout(forget, IDLE).unref();

  const bytes = readInput(files.letter, LARGEST_LETTER.markdown, 'letter');
  const letter = letters.recall(files.letter.sha256, () => new MarkdownLetter(bytes));
  const { placeholders } = letter;
  const tree = letter.fill(scopeFor(document, setting), writingDirection(language));
  const shown = tree.images.map((name) => surveyImage(name, files.images.get(name)));

  const title = titleOf(tree.blocks) ?? id;

  function render() {
    const typst = compilerFor(look);
    const pictures = shown.map(({ open }) => open());
    const { blocks, direction } = tree;
    const design = { paper, direction, colour: inkOf(colour), language: language ?? 'en' };
    const pdf = typst.typeset({ ...design, blocks, title, images: pictures.map(sizeOf), time });
    return { pdf, pictures, placeholders, renderer: { name: 'Typst', version: typst.version } };
  }
  function open(): Opened {
    const rendered = naming(id, render);
    const opened = surveyLetter(rendered, { ...files.letter, id, format: 'markdown', images: files.images }).open();
    placeImages(opened.document, rendered.pictures);
    setXmp(opened.document, accessibleXmp(title));
    return { ...opened, hasMargins: true };
  }
  const memoryBytes = shown.reduce((sum, image) => sum + image.memoryBytes, memoryOfLayout(tree));
  return { placeholders, surveyed: { memoryBytes, open } };
}

/** The one place that says which fonts a letter is set in. */
export function compilerFor(look: LoadedTemplate | undefined): Typst {
  const fonts = look?.fonts ?? [];
  return compilers.recall(fonts.length > 0 ? (look?.digest ?? '') : '', () => new Typst(fonts, machineFonts));
}

function surveyImage(name: string, input: Input | undefined): { memoryBytes: number; open(): Image } {
  if (!input) throw invalid(`The letter shows the image "${name}", which was not supplied with it.`);
  const named = <T>(work: () => T) => about(`Image "${name}":`, work);
  const bytes = named(() => readInput(input, LARGEST_IMAGE, 'image'));
  const known = images.get(input.sha256);
  if (known) return { memoryBytes: 2 * bytes.length, open: () => known };
  const prepare = () => named(() => prepareImage(bytes));
  return {
    memoryBytes: 2 * bytes.length + named(() => memoryFor(bytes)),
    open: () => (bytes.length > LARGEST_KEPT_IMAGE ? prepare() : images.recall(input.sha256, prepare)),
  };
}

function forget(): void {
  letters.clear();
  images.clear();
  for (const typst of compilers.values()) typst.forget();
}

import markdownIt, { type StateBlock, type StateInline, type Token } from 'markdown-it';
import { JobError } from '../../errors.ts';
import { checkMarkdown } from './limits.ts';

const PAGE_BREAK =
  /^(\\(newpage|pagebreak|clearpage)|<pagebreak ?\/?>|<(div|p) [^<>]{0,80}break-(after|before): ?(always|page)[^<>]{0,80}>(<\/(div|p)>)?)$/i;
const LINE_BREAK = /<br ?\/?>/iy;
/** markdown-it silently drops what lies deeper than its own limit, which is 100. A list counts twice. */
const DEEPEST = 16;

const parser = markdownIt({ html: false, linkify: true });
parser.linkify.set({ fuzzyLink: false });
// A target is checked and escaped once its values are in it.
parser.validateLink = () => true;
parser.normalizeLink = parser.normalizeLinkText = (target) => target;
parser.block.ruler.before('table', 'pagebreak', pageBreak, { alt: ['paragraph', 'reference', 'blockquote', 'list'] });
parser.inline.ruler.before('autolink', 'br', lineBreak);

/** CommonMark with tables, strikethrough, bare links, page breaks and `<br>`. Any other HTML is text. */
export function parseMarkdown(markdown: string): Token[] {
  checkMarkdown(markdown);
  const tokens = parser.parse(markdown, {});
  if (tokens.some(({ level, children }) => level > DEEPEST || children?.some((child) => child.level > DEEPEST))) {
    throw new JobError('limit_exceeded', 'The letter nests lists, quotes or emphasis too deeply. Flatten them.');
  }
  return tokens;
}

function pageBreak(state: StateBlock, line: number, _end: number, isTrial: boolean): boolean {
  if (!PAGE_BREAK.test(state.src.slice(state.bMarks[line], state.eMarks[line]).trim())) return false;
  if (isTrial) return true;
  state.push('pagebreak', '', 0);
  state.line = line + 1;
  return true;
}

function lineBreak(state: StateInline, isTrial: boolean): boolean {
  LINE_BREAK.lastIndex = state.pos;
  if (!LINE_BREAK.test(state.src)) return false;
  if (!isTrial) state.push('br', '', 0);
  state.pos = LINE_BREAK.lastIndex;
  return true;
}

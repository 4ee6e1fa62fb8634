import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { orUndefined } from '../../src/core/errors.ts';
import { writeZip } from '../../src/core/zip.ts';

const OOXML = 'http://schemas.openxmlformats.org';
const NAMESPACES = Object.entries({
  w: `${OOXML}/wordprocessingml/2006/main`,
  r: `${OOXML}/officeDocument/2006/relationships`,
  wp: `${OOXML}/drawingml/2006/wordprocessingDrawing`,
  a: `${OOXML}/drawingml/2006/main`,
  pic: `${OOXML}/drawingml/2006/picture`,
  v: 'urn:schemas-microsoft-com:vml',
  o: 'urn:schemas-microsoft-com:office:office',
})
  .map(([prefix, uri]) => `xmlns:${prefix}="${uri}"`)
  .join(' ');
const ROOTS = { header: 'hdr', footer: 'ftr' };

export const run = (text, format = '') => `<w:r><w:rPr>${format}</w:rPr><w:t xml:space="preserve">${text}</w:t></w:r>`;
/** Each piece is markup, or else the text of a run. */
const runs = (pieces) => pieces.map((piece) => (piece.startsWith('<') ? piece : run(piece))).join('');
export const p = (...pieces) => `<w:p>${runs(pieces)}</w:p>`;

export function table(...rows) {
  const cell = (content) =>
    `<w:tc><w:tcPr><w:tcW w:w="3000" w:type="dxa"/></w:tcPr>${content.startsWith('<') ? content : p(content)}</w:tc>`;
  const borders = ['top', 'bottom', 'insideH'].map((side) => `<w:${side} w:val="single" w:sz="4"/>`).join('');
  const grid = rows[0].map(() => '<w:gridCol w:w="3000"/>').join('');
  const body = rows.map((cells) => `<w:tr>${cells.map(cell).join('')}</w:tr>`).join('');
  return `<w:tbl><w:tblPr><w:tblBorders>${borders}</w:tblBorders></w:tblPr><w:tblGrid>${grid}</w:tblGrid>${body}</w:tbl>`;
}

/** A complex field. Each piece of `code` is a run of its instruction, or a field inside it. */
export function field(code, ...result) {
  const character = (type) => `<w:r><w:fldChar w:fldCharType="${type}"/></w:r>`;
  const instruction = [code]
    .flat()
    .map((piece) =>
      piece.startsWith('<') ? piece : `<w:r><w:instrText xml:space="preserve">${piece}</w:instrText></w:r>`,
    );
  return [character('begin'), ...instruction, character('separate'), runs(result), character('end')].join('');
}

export const textBox = (content) =>
  `<w:r><w:pict><v:rect style="position:absolute;margin-left:320pt;margin-top:0;width:130pt;height:40pt"><v:textbox><w:txbxContent>${content}</w:txbxContent></v:textbox></v:rect></w:pict></w:r>`;

export const picture = (blip) =>
  `<w:r><w:drawing><wp:inline><wp:extent cx="900000" cy="450000"/><wp:docPr id="1" name="Crest" descr="Crest"/><a:graphic><a:graphicData uri="${OOXML}/drawingml/2006/picture"><pic:pic><pic:nvPicPr><pic:cNvPr id="1" name="Crest"/><pic:cNvPicPr/></pic:nvPicPr><pic:blipFill><a:blip ${blip}/><a:stretch/></pic:blipFill><pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext cx="900000" cy="450000"/></a:xfrm><a:prstGeom prst="rect"/></pic:spPr></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>`;

export const noteReference = (id) =>
  `<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:footnoteReference w:id="${id}"/></w:r>`;
/** Their ids count from 1. */
export const footnotes = (...texts) =>
  `<w:footnote w:type="separator" w:id="-1">${p('<w:r><w:separator/></w:r>')}</w:footnote>` +
  `<w:footnote w:type="continuationSeparator" w:id="0">${p('<w:r><w:continuationSeparator/></w:r>')}</w:footnote>` +
  texts
    .map((text, index) => `<w:footnote w:id="${index + 1}">${p('<w:r><w:footnoteRef/></w:r>', text)}</w:footnote>`)
    .join('');

/**
 * A .docx. `parts` has the content of its header, footer, footnotes, comments or settings. `links` has the body's other
 * relationships, each as `id: [type, target]`, and `files` the members that they name.
 */
export function docx(body, { links = {}, files = {}, ...parts } = {}) {
  const relationships = (entries) =>
    `<Relationships xmlns="${OOXML}/package/2006/relationships">${entries
      .map(
        ([id, [type, target]]) =>
          `<Relationship Id="${id}" Type="${OOXML}/officeDocument/2006/relationships/${type}" Target="${target}"${target.includes(':') ? ' TargetMode="External"' : ''}/>`,
      )
      .join('')}</Relationships>`;
  const part = (root, content) => `<?xml version="1.0"?>\r\n<w:${root} ${NAMESPACES}>${content}</w:${root}>`;
  const type = (name, suffix = name) =>
    `<Override PartName="/word/${name}.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.${suffix}+xml"/>`;
  const names = Object.keys(parts);
  const references = names.map((name) => (ROOTS[name] ? `<w:${name}Reference w:type="default" r:id="${name}"/>` : ''));
  const page =
    '<w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="708" w:footer="708"/>';
  return writeZip(
    Object.entries({
      '[Content_Types].xml': `<Types xmlns="${OOXML}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="png" ContentType="image/png"/>${type('document', 'document.main')}${names.map((name) => type(name)).join('')}</Types>`,
      '_rels/.rels': relationships([['main', ['officeDocument', 'word/document.xml']]]),
      'word/document.xml': part(
        'document',
        `<w:body>${body}<w:sectPr>${references.join('')}${page}</w:sectPr></w:body>`,
      ),
      'word/_rels/document.xml.rels': relationships([
        ...names.map((name) => [name, [name, `${name}.xml`]]),
        ...Object.entries(links),
      ]),
      ...(parts.settings && { 'word/_rels/settings.xml.rels': relationships(Object.entries(links)) }),
      ...Object.fromEntries(names.map((name) => [`word/${name}.xml`, part(ROOTS[name] ?? name, parts[name])])),
      ...files,
    }),
  );
}

/** The ids of the live processes whose home is under `folder`. A zombie has no environment. */
export const officesUnder = (folder) =>
  readdirSync('/proc').filter((pid) =>
    orUndefined(() => readFileSync(join('/proc', pid, 'environ'), 'utf8').includes(`HOME=${folder}/`)),
  );

import { spawnSync } from 'node:child_process';
import { extract } from '../../../../src/core/pdf/compose/extract.ts';
import { merge } from '../../../../src/core/pdf/compose/merge.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { load } from '../../../support/document.ts';
import { scratch, sha256 } from '../../../support/folders.ts';
import { qpdf } from '../../../support/graph.ts';

export const merged = (...files) => save(merge(files.map((bytes) => load(bytes))));
export const part = (bytes, ...pages) => save(extract(load(bytes), pages));

const isRef = (value) => typeof value === 'string' && /^\d+ \d+ R$/.test(value);

/** A file as qpdf reads it. Strings start with `u:` or `b:`, names with a slash. */
export function inspect(bytes) {
  const file = scratch().write('file.pdf', bytes);
  const json = JSON.parse(qpdf('--json=2', '--json-stream-data=inline', '--decode-level=generalized', file).stdout);
  const objects = json.qpdf[1];
  const resolve = (value) => {
    const object = objects[`obj:${value}`];
    return isRef(value) ? (object?.stream?.dict ?? object?.value) : value;
  };
  const get = (value, ...keys) =>
    keys.reduce((at, key) => resolve(at?.[typeof key === 'string' ? `/${key}` : key]), resolve(value));
  const list = (value) => (Array.isArray(resolve(value)) ? resolve(value) : value == null ? [] : [value]);
  const tree = (node) => {
    const flat = list(get(node, 'Names') ?? get(node, 'Nums'));
    const own = flat.flatMap((key, at) => (at % 2 ? [] : [[key, flat[at + 1]]]));
    return new Map([...own, ...list(get(node, 'Kids')).flatMap((kid) => [...tree(kid)])]);
  };
  const below = (node) => list(resolve(node)?.['/K']).flatMap((kid) => (get(kid, 'S') ? [kid, ...below(kid)] : []));
  const catalog = get(objects.trailer.value, 'Root');
  const pages = json.pages.map(({ object }) => object);
  const named = new Map([...tree(get(catalog, 'Names', 'Dests')), ...Object.entries(get(catalog, 'Dests') ?? {})]);
  /** The page, from 1, that a link leads to, or 0. */
  const targetOf = (link) => {
    const given = get(link, 'Dest') ?? get(link, 'A', 'D');
    const destination = named.get(given) ?? given;
    return pages.indexOf((get(destination, 'D') ?? get(destination))?.[0]) + 1;
  };
  const annotations = pages.flatMap((page) => list(get(page, 'Annots')));
  const streams = Object.values(objects).map(({ stream }) =>
    Buffer.from(stream?.data ?? '', 'base64').toString('latin1'),
  );
  return {
    ...{ file, json, get, list, tree, catalog, pages, named, targetOf, annotations },
    links: annotations.filter((annotation) => get(annotation, 'Subtype') === '/Link'),
    elements: below(get(catalog, 'StructTreeRoot')),
    /** All its objects, reachable or not, with their streams decoded. */
    everything: JSON.stringify(objects) + streams.join('\n'),
    check: () => qpdf('--check', file).status,
  };
}

export const fieldsIn = ({ json }) => json.acroform.fields.map(({ fullname, value }) => [fullname, value]);

export const outlineIn = (items) => items.flatMap((item) => [item, ...outlineIn(item.kids)]);

/** A digest of each page, as poppler draws it. */
export function pictures(file, ...options) {
  const { stdout, status } = spawnSync('pdftoppm', ['-gray', '-r', '40', ...options, file], { maxBuffer: 2 ** 28 });
  if (status !== 0) throw new Error(`pdftoppm could not draw ${file}.`);
  return stdout
    .toString('latin1')
    .split(/(?=P5\n\d+ \d+\n255\n)/)
    .map(sha256);
}

import { invalid } from '../../core/errors.ts';
import type { Part } from '../../core/pdf/compose/part.ts';
import { parseRanges } from './ranges.ts';
import type { Packet } from './schema.ts';

type Output = NonNullable<Packet['outputs']>[number];

export function outputsOf({ outputs, documents }: Pick<Packet, 'outputs' | 'documents'>): Output[] {
  return outputs ?? [{ name: 'packet', merge: documents.map(({ id }) => id) }];
}

/** Lists the packet's files, and throws unless each split's parts are complete and do not overlap. */
export function partsOf(outputs: Output[], pagesIn: (id: string) => number): Part[] {
  const parts = outputs.flatMap((output): Part[] => {
    const { name, merge = [], split } = output;
    if (split === undefined) return [{ name: `${name}.pdf`, ids: merge, number: 1, total: 1 }];
    return cut(output, pagesIn(split)).map((pages, index, { length: total }) => ({
      name: `${name}-${index + 1}-of-${total}.pdf`,
      ids: [split],
      pages,
      number: index + 1,
      total,
    }));
  });
  if (new Set(parts.map(({ name }) => name.toLowerCase())).size < parts.length) {
    throw invalid('An output has the name of a part of another. Rename one.');
  }
  return parts;
}

const counting = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

function cut({ name, parts, every = 1, total }: Output, pageCount: number): number[][] {
  const wrong = (what: string) => invalid(`The split "${name}" ${what}. Correct its parts.`);
  const count = parts?.length ?? Math.ceil(pageCount / every);
  if (total !== undefined && total !== count) throw wrong(`has ${count} parts, but its total is ${total}`);
  if (!parts) return counting(0, count).map((part) => counting(part * every, Math.min((part + 1) * every, pageCount)));

  const owners = new Map<number, number>();
  const cuts = counting(1, count + 1).map((number) => {
    const part = parts.find((candidate) => candidate.number === number);
    if (!part) throw wrong(`has no part ${number} of ${count}`);
    return (parseRanges(part.pages) ?? []).flatMap(([first, last]) => {
      const furthest = Math.max(first, last ?? 0);
      if (furthest > pageCount) throw wrong(`asks for page ${furthest} of a document with ${pageCount}`);
      const pages = counting(first - 1, last ?? pageCount);
      for (const page of pages) {
        if (owners.has(page))
          throw wrong(`overlaps: page ${page + 1} is in part ${owners.get(page)} and in part ${number}`);
        owners.set(page, number);
      }
      return pages;
    });
  });
  const missing = counting(0, pageCount).find((page) => !owners.has(page));
  if (missing !== undefined) throw wrong(`is incomplete: page ${missing + 1} is in no part`);
  return cuts;
}

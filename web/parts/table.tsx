import type { ComponentChildren } from 'preact';
import { usePlace, withQuery } from '../place.ts';

interface TableProps<Row> {
  rows: Row[];
  /** Needed where rows hold state, and can change places. */
  keyOf?(row: Row): string;
  /** By heading. A column that is `false` is left out. */
  columns: Record<string, ((row: Row) => ComponentChildren) | false>;
}

export function Table<Row>({ rows, keyOf, columns }: TableProps<Row>) {
  const shown = Object.entries(columns).flatMap(([heading, cell]) => (cell ? [{ heading, cell }] : []));
  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ heading }) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody onClickCapture={stopSecondClick}>
        {rows.map((row, index) => (
          <tr key={keyOf?.(row) ?? index}>
            {shown.map(({ heading, cell }) => (
              <td key={heading} data-heading={heading}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Pager({ next }: { next: string | null }) {
  const { view, id, query } = usePlace();
  const pageAfter = (after: string | null) =>
    withQuery(`#/${view}${id && `/${id}`}`, { ...Object.fromEntries(query), after });
  if (!next && !query.has('after')) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {query.has('after') && (
        <a class="button" href={pageAfter(null)}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={pageAfter(next)} onClick={() => scrollTo(0, 0)}>
          Next page
        </a>
      )}
    </nav>
  );
}

/** By a double click's second half, another row's button may have slid under the pointer. */
function stopSecondClick(event: MouseEvent): void {
  if (event.detail > 1 && (event.target as Element).closest('button:not(dialog *)')) event.stopPropagation();
}

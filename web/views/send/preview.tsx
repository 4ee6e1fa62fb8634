import type { Query } from '../../../src/client/connection.ts';
import type { RosterEntry } from '../../../src/core/api/resources.ts';
import { useAnswer } from '../../answer.ts';
import { count } from '../../format.ts';
import { Card } from '../../parts/layout.tsx';
import { Sheet } from '../../parts/sheet.tsx';
import { useSession } from '../../session.ts';

/** What is checked, previewed and then sent. */
export interface RosterRequest {
  body: FormData;
  query: Query;
}

export const rowsOf = ({ rows }: RosterEntry): string => `${rows.length > 1 ? 'Rows' : 'Row'} ${rows.join(', ')}`;

interface PreviewProps {
  request: RosterRequest;
  packets: RosterEntry[];
  at: number;
  onTurn(at: number): void;
}

export function Preview({ request, packets, at, onTurn }: PreviewProps) {
  const { render } = useSession();
  const packet = packets[at] as RosterEntry;
  const query = { ...request.query, row: packet.rows[0] };
  const pdf = useAnswer((signal) => render('rosters/previews', { ...request, query, signal }), [request, packet]);
  // Not `disabled`, which would drop the focus at either end.
  const turn = (label: string, to: number) => (
    <button type="button" aria-disabled={!packets[to]} onClick={() => packets[to] && onTurn(to)}>
      {label}
    </button>
  );
  const whom = packet.replayed ? 'signed before' : `to ${packet.recipients?.join(', ')}`;
  return (
    <Card
      title="Preview"
      note={<span role="status">{`${count(at + 1)} of ${count(packets.length)} · ${rowsOf(packet)}, ${whom}`}</span>}
      actions={
        <>
          {turn('Previous', at - 1)}
          {turn('Next', at + 1)}
        </>
      }
    >
      <Sheet live={pdf} title={`Preview of ${rowsOf(packet).toLowerCase()}`} />
    </Card>
  );
}

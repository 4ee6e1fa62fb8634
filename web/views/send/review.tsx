import { useEffect, useState } from 'preact/hooks';
import type { Roster, RosterEntry } from '../../../src/core/api/resources.ts';
import { count, plural, words } from '../../format.ts';
import { Ask } from '../../parts/ask.tsx';
import { Card } from '../../parts/layout.tsx';
import { Table } from '../../parts/table.tsx';
import { useSession } from '../../session.ts';
import { Preview, type RosterRequest, rowsOf } from './preview.tsx';

const AT_ONCE = 50;

/** What a dry run found, and the way on from it. */
export function Review({ request, checked }: { request: RosterRequest; checked: Roster }) {
  const [at, setAt] = useState(0);
  const good = checked.packets.filter(({ errorClass }) => !errorClass);
  const bad = checked.packets.filter(({ errorClass }) => errorClass);
  const mails = good.flatMap(({ recipients }) => recipients ?? []).length;
  const badRows = bad.flatMap(({ rows }) => rows).length;
  const repeats = good.filter(({ replayed }) => replayed).length;
  const rest = [
    badRows > 0 && `${plural(badRows, 'row')} with a problem will not be sent.`,
    repeats > 0 &&
      `${plural(repeats, 'PDF')} of this mailing ${repeats === 1 ? 'was' : 'were'} signed before, and will not be mailed now. The earlier batch shows who was reached, and can resend.`,
  ]
    .filter(Boolean)
    .join(' ');
  const warnings = new Set([...checked.warnings, ...good.flatMap((packet) => packet.warnings ?? [])]);
  return (
    <>
      <p class={`notice ${mails > 0 && badRows === 0 ? 'good' : 'warn'}`} role="status">
        {plural(mails, 'mail')} {mails === 1 ? 'is' : 'are'} ready. {rest}
      </p>
      {[...warnings].slice(0, AT_ONCE).map((warning) => (
        <p key={warning} class="notice warn">
          {warning}
        </p>
      ))}
      {bad.length > 0 && <Problems packets={bad} />}
      {good.length > 0 && <Preview request={request} packets={good} at={at} onTurn={setAt} />}
      {mails > 0 && <Confirm request={request} mails={plural(mails, 'mail')} rest={rest} />}
    </>
  );
}

/** The service's own advice on a conflict is to edit the JSON, which this view writes. */
const problemOf = ({ reason, errorClass }: RosterEntry) =>
  errorClass === 'key_conflict'
    ? 'This row was sent before under this mailing’s name, with other content or to another address, and will not be sent again. The earlier batch shows who has it, and can correct an address. To send a new PDF, give this mailing a new name.'
    : (reason ?? words(errorClass ?? ''));

function Problems({ packets }: { packets: RosterEntry[] }) {
  const [most, setMost] = useState(AT_ONCE);
  return (
    <Card title="Problems" note="Mend the roster and drop it again, now or after sending the others.">
      <Table rows={packets.slice(0, most)} columns={{ Where: rowsOf, Problem: problemOf }} />
      {packets.length > most && (
        <footer>
          <button type="button" onClick={() => setMost(4 * most)}>
            Show more of the {count(packets.length)}
          </button>
        </footer>
      )}
    </Card>
  );
}

function Confirm({ request, mails, rest }: { request: RosterRequest; mails: string; rest: string }) {
  const { post } = useSession();
  const [batchId, setBatchId] = useState('');
  // As an effect, it does not pull back a user who has gone elsewhere.
  useEffect(() => {
    if (batchId) location.hash = `#/batches/${batchId}`;
  }, [batchId]);

  async function send() {
    const { batch, packets } = await post<Roster>('rosters', request.body, request.query);
    if (!batch) throw new Error(`Nothing was sent. ${packets[0]?.reason ?? ''}`);
    setBatchId(batch.id);
  }
  return (
    <div class="actions">
      <Ask label={`Send ${mails}…`} title={`Send ${mails}?`} verb={`Send ${mails}`} isPrimary onYes={send}>
        {() => <p>Each PDF is signed and mailed at once, and cannot be changed afterwards. {rest}</p>}
      </Ask>
    </div>
  );
}

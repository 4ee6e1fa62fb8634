import type { AuditEvent, JobHistory } from '../../index.ts';
import { counted, print } from '../terminal.ts';
import { printManifest } from './retention.ts';

export function printHistory({
  attempts,
  signerCalls,
  documentSignerCalls,
  manifest,
  artifacts,
  losses: _,
  warnings,
  deliveries,
  events,
  lastEvent,
  signaturePresent,
  retention,
  ...job
}: JobHistory): void {
  for (const [name, value] of Object.entries(job))
    if (value !== null && value !== '')
      print(`${name.padEnd(14)}${Array.isArray(value) ? JSON.stringify(value) : value}`);
  print(
    `${'signature'.padEnd(14)}${signaturePresent ? 'committed' : 'none'} (signer calls: ${signerCalls.length}${documentSignerCalls.length > 0 ? `, and ${documentSignerCalls.length} for PDFs` : ''})`,
  );
  print(`${'last event'.padEnd(14)}${lastEvent ? eventLine(lastEvent) : 'none'}`);
  const unsent = deliveries.filter(({ finishedAt }) => finishedAt === null).length;
  print(`${'outbox'.padEnd(14)}${unsent} of ${counted(deliveries.length, 'message')} waiting`);
  for (const { id, sha256 } of manifest) print(`${'document'.padEnd(14)}${sha256 ?? 'unreadable'}  ${id}`);
  for (const { name, sha256 } of artifacts) print(`${'artifact'.padEnd(14)}${sha256}  ${name}`);
  for (const warning of warnings) print(`${'warning'.padEnd(14)}${warning}`);
  for (const { id, channel, address, purpose, state, error, finalStatus, downloadedAt } of deliveries) {
    print(
      `${channel.padEnd(14)}${address ?? 'outcome'}: ${[purpose, state, error, finalStatus, downloadedAt && 'downloaded'].filter(Boolean).join(', ')}  ${id}`,
    );
  }
  if (attempts.length > 0) print('');
  for (const attempt of attempts) printAttempt(attempt);
  print('');
  for (const event of events) print(eventLine(event));
  print('');
  printManifest(retention);
}

function printAttempt(attempt: JobHistory['attempts'][number]): void {
  const { number, workerId, startedAt, leaseUntil, endedAt, errorClass, reason, purgeError, purgedAt } = attempt;
  const outcome = endedAt === null ? `running, leased until ${leaseUntil}` : (errorClass ?? 'succeeded');
  const plaintext = purgedAt === null ? `not purged${purgeError ? ` (${purgeError})` : ''}` : `purged ${purgedAt}`;
  print(`${startedAt}  ${number === null ? 'reproduction' : `attempt ${number}`}: ${outcome}, ${plaintext}`);
  print(`    Worker ${workerId}${reason ? `: ${reason}` : ''}`);
}

function eventLine({ time, from, to, action, errorClass, reasonCode, retentionClass, layer }: AuditEvent): string {
  const note = [retentionClass, layer, errorClass, reasonCode].filter(Boolean).join(', ');
  return `${time}  ${from ? `${from} → ` : ''}${to ?? action}${note && ` (${note})`}`;
}

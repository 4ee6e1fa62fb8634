import type { WorkerRow } from '../adapters/database/schema.ts';
import { isoTime } from '../core/clock.ts';
import type { Context } from '../engine/context.ts';
import { strandedAttempts } from '../engine/queries/attempts.ts';
import { liveWorkers } from '../engine/queries/workers.ts';
import type { Fault } from '../engine/worker.ts';

export interface WorkerStatus
  extends Pick<
    WorkerRow,
    'id' | 'hostname' | 'pid' | 'role' | 'version' | 'schemaVersion' | 'memoryBudget' | 'diskBudget'
  > {
  host: string | null;
  /** A `lost` one ended or froze without saying so. */
  state: 'alive' | 'stopped' | 'lost';
  quarantined: boolean;
  /** What keeps it from working. */
  faults: string[];
  /** Its attempts whose plaintext could not be purged. */
  incidents: number;
  startedAt: string;
  lastHeartbeat: string;
}

const REMEMBERED = 24 * 3_600_000;

/** The service's processes of the last day, the commands that are running, and whoever has left an incident. */
export async function listWorkers({ store, clock, worker }: Context): Promise<WorkerStatus[]> {
  const stranded = await store.read(strandedAttempts);
  const incidentsOf = ({ id }: WorkerRow) => stranded.filter(({ workerId }) => workerId === id).length;
  const rows = await store.read((db) => liveWorkers(db, stranded.length > 0 ? 0 : clock.now() - REMEMBERED));
  const isListed = (row: WorkerRow) =>
    incidentsOf(row) > 0 ||
    (row.role === 'command' ? worker.believesAlive(row) : row.aliveUntil > clock.now() - REMEMBERED);
  return rows.filter(isListed).map((row) => {
    const { id, hostname, pid, role, version, schemaVersion, memoryBudget, diskBudget } = row;
    return {
      id,
      host: row.hostId || null,
      hostname,
      pid,
      role,
      state: row.aliveUntil === row.beatAt ? 'stopped' : worker.believesAlive(row) ? 'alive' : 'lost',
      version,
      schemaVersion,
      memoryBudget,
      diskBudget,
      quarantined: row.quarantined === 1,
      faults: JSON.parse(row.faults ?? '[]').map(({ reason }: Fault) => reason),
      incidents: incidentsOf(row),
      startedAt: isoTime(row.startedAt),
      lastHeartbeat: isoTime(row.beatAt),
    };
  });
}

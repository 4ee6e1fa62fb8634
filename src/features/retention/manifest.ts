import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Copy, Manifest } from '../../core/api/retention.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { CLASSES, type RetentionClass } from '../../core/model.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import { liveBackups } from '../backup/queries.ts';
import { allPolicies, dueAtOf } from './policies.ts';
import { listHolds, listLayers, listNeeds } from './queries.ts';

export type StoredCopies = Awaited<ReturnType<typeof loadCopies>>;

/** All that decides the manifests of some of a tenant's jobs. */
export async function loadCopies(db: Db, tenant: string, ids: string[]) {
  const [policies, layers, holds, backups, attempts, objects, copies, needs] = await Promise.all([
    allPolicies(db, tenant),
    listLayers(db, tenant),
    listHolds(db, tenant, ids),
    liveBackups(db),
    db.selectFrom('attempts').select(['id', 'jobId', 'purgedAt', 'purgeError']).where('jobId', 'in', ids).execute(),
    db.selectFrom('objects').selectAll().where('jobId', 'in', ids).execute(),
    db.selectFrom('copies').selectAll().where('jobId', 'in', ids).orderBy('id').execute(),
    listNeeds(db, ids),
  ]);
  return { policies, layers, holds, backups, attempts, objects, copies, needs };
}

export const holdsOn = (job: Job, { holds }: StoredCopies): string[] =>
  holds.filter(({ jobId }) => jobId === '' || jobId === job.id).map(({ id }) => id);

export function newCopy(job: Job, name: RetentionClass, layer: string, more: Partial<CopyRow> = {}): CopyRow {
  const { id: jobId, tenant, schemaVersion } = job;
  const sha256 = { inputs: job.inputSha256, artifacts: job.resultSha256, events: null }[name];
  const untouched = {
    place: null,
    hostId: '',
    volume: null,
    dueAt: null,
    startedAt: null,
    readyAt: 0,
    error: null,
    deletedAt: null,
  };
  const id = `${jobId}.${layer}.${more.place ?? name}`;
  return { id, tenant, schemaVersion, jobId, class: name, layer, sha256, ...untouched, ...more };
}

/** Each object of a job in each layer: as it is on record, or else as the other records imply. */
export function copiesOf(job: Job, holdings: StoredCopies): CopyRow[] {
  const own = <Row extends { jobId: string }>(rows: Row[]) => rows.filter(({ jobId }) => jobId === job.id);
  const recorded = own(holdings.copies);
  const implied = [
    ...own(holdings.attempts).map(({ id, purgedAt, purgeError }) =>
      newCopy(job, 'inputs', 'workspace', { place: id, deletedAt: purgedAt, error: purgedAt ? null : purgeError }),
    ),
    ...own(holdings.objects).map(({ id, role, state, sha256, deletedAt }) =>
      role === 'artifact' && state === 'kept'
        ? newCopy(job, 'artifacts', 'vault', { place: id })
        : newCopy(job, 'inputs', 'vault', { place: id, sha256, deletedAt }),
    ),
    ...CLASSES.filter((name) => !isDeleted(job, name)).flatMap((name) =>
      layersWith(job, name, holdings).map((layer) => newCopy(job, name, layer)),
    ),
  ];
  return [...recorded, ...implied.filter(({ id }) => !recorded.some((copy) => copy.id === id))].map((copy) => ({
    ...copy,
    dueAt: copy.dueAt ?? dueAtOf(holdings.policies, job, copy.class),
  }));
}

/** The layers that hold a class as a whole. A backup holds later jobs too, in its journal. */
function layersWith(job: Job, name: RetentionClass, { layers, backups }: StoredCopies): string[] {
  const isStored = name !== 'inputs' || job.workingKey !== null;
  const exists = name !== 'artifacts' || job.resultSha256 !== null;
  return [
    ...(isStored ? ['database'] : []),
    ...(isStored && backups.length > 0 ? ['backup'] : []),
    ...layers.filter(({ classes }) => exists && classes.includes(name)).map((layer) => layer.name),
  ];
}

/** Describes the copies of `jobs` that are wanted. */
export function describeCopies(jobs: Job[], holdings: StoredCopies, isWanted = (_: CopyRow) => true): Copy[] {
  return jobs.flatMap((job) => {
    const wanted = copiesOf(job, holdings).filter(isWanted);
    return wanted.map((copy) => describeCopy(job, holdings, copy));
  });
}

function describeCopy(job: Job, holdings: StoredCopies, row: CopyRow): Copy {
  const { layer, sha256, dueAt, startedAt, deletedAt, error } = row;
  const pending = holdsOn(job, holdings).length > 0 ? 'held' : startedAt === null ? 'kept' : 'deleting';
  const times = { dueAt: isoOrNull(dueAt), deletedAt: isoOrNull(deletedAt) };
  const state = deletedAt === null ? pending : 'deleted';
  const needed = state === 'kept' && row.class === 'artifacts' ? neededUntil(job, holdings) : 0;
  const delay = dueAt !== null && needed > dueAt && { keptUntil: isoTime(needed) };
  return { jobId: job.id, policy: job.policy, class: row.class, layer, sha256, state, ...times, error, ...delay };
}

const neededUntil = (job: Job, { needs }: StoredCopies): number =>
  needs.reduce((latest, { jobId, until }) => (jobId === job.id ? Math.max(latest, until) : latest), 0);

export async function loadManifest(db: Db, job: Job): Promise<Manifest> {
  const holdings = await loadCopies(db, job.tenant, [job.id]);
  const objects = describeCopies([job], holdings);
  function summaryOf(name: RetentionClass) {
    const own = objects.filter((copy) => copy.class === name);
    const left = own.find(({ state }) => state !== 'deleted');
    const dueAt =
      own.find(({ layer }) => layer === 'database')?.dueAt ?? isoOrNull(dueAtOf(holdings.policies, job, name));
    return { state: left?.state ?? 'deleted', dueAt };
  }
  return {
    policy: job.policy,
    anchor: isoOrNull(job.finishedAt),
    holds: holdsOn(job, holdings),
    classes: { inputs: summaryOf('inputs'), artifacts: summaryOf('artifacts'), events: summaryOf('events') },
    objects,
  };
}

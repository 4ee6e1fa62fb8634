import { CompiledQuery, sql } from 'kysely';
import { joined, leafHash, rootOf, type Span, type TreeHead } from '../../core/evidence/merkle.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import type { LogRow, TileRow } from './audit-schema.ts';
import { executeUnread } from './connection.ts';
import type { Database, Db } from './database.ts';
import type { EventRow } from './schema.ts';
import { insert, prepared, select, update } from './statements.ts';

// Each tenant's events are the leaves of one Merkle tree. Only every fifth level is stored, in tiles, so that
// appending rewrites one small row and a proof reads a few.

export const TILE = 32;

function hashesIn(tile: Pick<TileRow, 'hashes'> | undefined): Buffer[] {
  const bytes = Buffer.from(tile?.hashes ?? '', 'base64');
  return Array.from({ length: bytes.length >> 5 }, (_, index) => bytes.subarray(32 * index, 32 * index + 32));
}

const lastTileQuery = prepared((db, { tenant, level }: Pick<TileRow, 'tenant' | 'level'>) => {
  const tiles = db.selectFrom('tiles').select(['place', 'hashes']).where('tenant', '=', tenant);
  // SQLite plans a statement anew each time that its limit is bound.
  return tiles.where('level', '=', level).orderBy('place', 'desc').limit(sql.lit(1));
});

async function lastTile(db: Db, tenant: string, level: number) {
  return (await db.executeQuery(lastTileQuery(db, { tenant, level }))).rows[0];
}

/**
 * Writes events, and gives each its position in its tenant's tree. PostgreSQL does that itself, so that it goes out with
 * the commit, and the tenant's log is locked for no round trip.
 */
export async function appendEvents(db: Db, kind: Database['kind'], events: EventRow[]): Promise<void> {
  for (const tenant of [...new Set(events.map(({ tenant }) => tenant))].sort()) {
    const own = events.filter((event) => event.tenant === tenant);
    const leaves = own.map(({ body }) => leafHash(body));
    if (kind === 'postgres') {
      const values = [tenant, Buffer.concat(leaves), JSON.stringify(own)];
      await executeUnread(db, CompiledQuery.raw('select "appendEvents"($1, $2, $3)', values));
      continue;
    }
    const first = await appendHashes(db, tenant, 0, leaves);
    if (first === 0) await insert(db, 'logs', [{ tenant, checkpoint: null, size: 0, keyId: null }]);
    const rows = own.map((event, index) => ({ ...event, position: first + index }));
    await insert(db, 'events', rows);
  }
}

/** Gives the position of the first. */
async function appendHashes(db: Db, tenant: string, level: number, added: Buffer[]): Promise<number> {
  const last = await lastTile(db, tenant, level);
  const [firstPlace, earlier] = [last?.place ?? 0, hashesIn(last)];
  const all = [...earlier, ...added];
  const tiles: TileRow[] = [];
  const roots: Buffer[] = [];
  for (let start = earlier.length === TILE ? TILE : 0; start < all.length; start += TILE) {
    const hashes = all.slice(start, start + TILE);
    tiles.push({ tenant, level, place: firstPlace + start / TILE, hashes: Buffer.concat(hashes).toString('base64') });
    if (hashes.length === TILE) roots.push(rootOf(hashes));
  }
  const grown = last?.place === tiles[0]?.place ? tiles.shift() : undefined;
  await Promise.all([
    grown && update(db, 'tiles', { hashes: grown.hashes }, { tenant, level, place: grown.place }),
    insert(db, 'tiles', tiles),
    roots.length > 0 && appendHashes(db, tenant, level + 1, roots),
  ]);
  return firstPlace * TILE + earlier.length;
}

/** Reads a tree, each tile once. Tiles only grow, so it needs no snapshot. */
export class TreeReader {
  readonly #db: Db;
  readonly #tenant: string;
  readonly #tiles = new Map<string, Buffer[]>();

  constructor(db: Db, tenant: string) {
    this.#db = db;
    this.#tenant = tenant;
  }

  async head(): Promise<TreeHead> {
    const last = await lastTile(this.#db, this.#tenant, 0);
    const size = TILE * (last?.place ?? 0) + hashesIn(last).length;
    return { size, root: await this.#hashOf([0, size]) };
  }

  async hashesOf(spans: Span[]): Promise<Buffer[]> {
    const hashes = [];
    for (const span of spans) hashes.push(await this.#hashOf(span));
    return hashes;
  }

  async #hashOf([start, end]: Span): Promise<Buffer> {
    const subtrees = [];
    for (let at = start; at < end; ) {
      const height = (end - at).toString(2).length - 1;
      subtrees.push(await this.#subtree(at, height));
      at += 2 ** height;
    }
    return joined(subtrees);
  }

  async #subtree(start: number, height: number): Promise<Buffer> {
    const level = Math.floor(height / Math.log2(TILE));
    const [first, count] = [start / TILE ** level, 2 ** height / TILE ** level];
    const place = Math.floor(first / TILE);
    const tile =
      this.#tiles.get(`${level}/${place}`) ??
      hashesIn((await select(this.#db, 'tiles', { tenant: this.#tenant, level, place }))[0]);
    this.#tiles.set(`${level}/${place}`, tile);
    const hashes = tile.slice(first % TILE, (first % TILE) + count);
    if (hashes.length < count) throw new NotVerified('Part of the Merkle tree is missing from the database.');
    return rootOf(hashes);
  }
}

/** The hashes of one level, in order. */
export async function* hashesAt(db: Db, tenant: string, level: number): AsyncGenerator<Buffer[]> {
  const tiles = db.selectFrom('tiles').select(['place', 'hashes']).where('tenant', '=', tenant);
  for (let after: number | undefined = -1; after !== undefined; ) {
    const from: number = after;
    const page = await tiles.where('level', '=', level).where('place', '>', from).orderBy('place').limit(64).execute();
    yield* page.map(hashesIn);
    after = page.at(-1)?.place;
  }
}

export const listLogs = (db: Db): Promise<LogRow[]> => db.selectFrom('logs').selectAll().orderBy('tenant').execute();

export async function listTenants(db: Db): Promise<string[]> {
  return (await listLogs(db)).map(({ tenant }) => tenant);
}

/** Unless a later one is stored already. */
export async function keepCheckpoint(db: Db, { tenant, ...newer }: LogRow): Promise<void> {
  await db.updateTable('logs').set(newer).where('tenant', '=', tenant).where('size', '<=', newer.size).execute();
}

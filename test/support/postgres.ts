import { execFileSync } from 'node:child_process';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PostgresDialect } from 'kysely';
import pg from 'pg';
import { PATH } from './programs.ts';

/** A real server of our own, reached by a socket in its own folder. It will not run as root. */
export function startPostgres() {
  const home = mkdtempSync(join(tmpdir(), 'chancery-pg-'));
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) chownSync(home, user.uid, user.gid);
  const run = (program, ...args) =>
    execFileSync(program, ['-D', join(home, 'data'), ...args], { ...user, cwd: home, env: { PATH }, stdio: 'ignore' });
  run('initdb', '--no-sync', '--auth=trust', '--username=test');
  run('pg_ctl', '--wait', '-o', `-c listen_addresses='' -c fsync=off -k ${home}`, 'start');

  const types = { getTypeParser: (oid) => (oid === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(oid)) };
  const connection = { host: home, user: 'test', types };
  let databases = 0;
  return {
    async newDatabase() {
      const database = `test${++databases}`;
      const admin = new pg.Pool({ ...connection, database: 'postgres' });
      await admin.query(`create database ${database}`);
      await admin.end();
      return () => new PostgresDialect({ pool: new pg.Pool({ ...connection, database }) });
    },
    stop() {
      run('pg_ctl', '--mode=immediate', 'stop');
      rmSync(home, { recursive: true });
    },
  };
}

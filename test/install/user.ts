import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { launch } from '../deploy/support.ts';

const NOBODY = { uid: 65534, gid: 65534 };
const ids = process.getuid() === 0 ? NOBODY : {};
const NETWORK = /^(https?|no)_proxy$/i;

/** A Node under /root, as nvm puts it, is closed to other users. They get a copy. */
function nodeFolder(at) {
  if (spawnSync(process.execPath, ['--version'], { ...ids, cwd: '/' }).status === 0) return dirname(process.execPath);
  cpSync(resolve(process.execPath, '../..'), at('node'), { recursive: true, verbatimSymlinks: true });
  return at('node/bin');
}

/** How to reach the registry, since our own npm settings may be closed to the user too. */
function registrySettings(at) {
  const setting = (name) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
  const settings = { npm_config_registry: setting('registry') };
  const authorities = [setting('cafile'), process.env.NODE_EXTRA_CA_CERTS].find((file) => file && existsSync(file));
  if (!authorities) return settings;
  cpSync(authorities, at('authorities.pem'), { dereference: true });
  return { ...settings, NODE_EXTRA_CA_CERTS: at('authorities.pem') };
}

/** A new user, never root, who is given the folder `at` as a home. `start` runs a line of their shell. */
export function userIn(at) {
  mkdirSync(at('tmp'));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name))),
    ...registrySettings(at),
    HOME: at(),
    TMPDIR: at('tmp'),
    PATH: [at('global/bin'), at('node_modules/.bin'), nodeFolder(at), '/usr/local/bin:/usr/bin:/bin'].join(':'),
    npm_config_prefix: at('global'),
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
    npm_config_prefer_offline: 'true',
  };
  if (ids.uid) execFileSync('chown', ['-hR', `${ids.uid}:${ids.gid}`, at()]);
  const start = (line) => launch(['sh', '-ec', line], env, at(), ids);
  async function run(line) {
    const { status, stdout, stderr } = await start(line);
    if (status !== 0) throw new Error(`"${line}" ended with ${status}:\n${stdout}${stderr}`);
    return stdout;
  }
  return { start, run };
}

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { scratch } from './folders.ts';

// Playwright cannot drive a stock Firefox, and WebDriver BiDi cannot give it a folder. So this speaks Marionette.

export const FIREFOX = '/usr/bin/firefox-esr';

const PREFERENCES = {
  'marionette.port': 0,
  // It reaches loopback, and nothing else.
  'network.dns.disabled': true,
  'network.dns.forceResolve': '127.0.0.1',
};

/** Starts a Firefox that shows `url`. `run` calls a function in the page. */
export async function firefoxAt(url) {
  const at = scratch();
  const lines = Object.entries(PREFERENCES).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});`);
  at.write('profile/user.js', lines.join('\n'));
  // Without a display, Firefox cannot drag.
  const screen = spawn('Xvfb', ['-displayfd', '1', '-nolisten', 'tcp'], { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void screen.kill());
  const DISPLAY = `:${Number(await once(screen.stdout, 'data'))}`;
  const flags = ['--marionette', '--remote-allow-system-access', '--profile', at('profile')];
  const env = {
    DISPLAY,
    HOME: at('profile'),
    MOZ_DISABLE_NONLOCAL_CONNECTIONS: '1',
    MOZ_REMOTE_SETTINGS_DEVTOOLS: '1',
  };
  const child = spawn(FIREFOX, flags, { stdio: 'ignore', env });
  onTestFinished(async () => void (child.kill() && (await once(child, 'exit'))));
  const portFile = at('profile/MarionetteActivePort');
  const port = () => (existsSync(portFile) ? Number(readFileSync(portFile)) : 0);
  await expect.poll(port).toBeGreaterThan(0);

  const socket = connect(port(), '127.0.0.1');
  const chunks = socket[Symbol.asyncIterator]();
  onTestFinished(() => void socket.destroy());
  /** A message is its length, a colon and JSON. */
  async function receive() {
    for (let bytes = Buffer.alloc(0); ; ) {
      bytes = Buffer.concat([bytes, (await chunks.next()).value]);
      const body = bytes.subarray(bytes.indexOf(':') + 1);
      if (body.length === Number.parseInt(String(bytes), 10)) return JSON.parse(String(body));
    }
  }
  async function send(command, parameters) {
    const message = JSON.stringify([0, 1, command, parameters]);
    socket.write(`${Buffer.byteLength(message)}:${message}`);
    const [, , error, result] = await receive();
    if (error) throw new Error(error.message);
    return result?.value;
  }
  await receive();
  await send('WebDriver:NewSession', {});
  await send('WebDriver:Navigate', { url });
  async function run(action, args = [], context = 'content') {
    await send('Marionette:SetContext', { value: context });
    return send('WebDriver:ExecuteScript', { script: `return (${action})(...arguments)`, args });
  }
  /** Drags `folder` with the display's own pointer, from the browser's toolbar onto an element. It lets go once the page is ready. */
  async function dragFolder(folder, selector, readySelector) {
    const [x, y] = await run(offerFolder, [folder], 'chrome');
    const target = await run(placeOf, [selector]);
    const point = (steps) => promisify(execFile)('/usr/bin/xdotool', steps.split(' '), { env });
    async function hover() {
      await point(
        `mouseup 1 mousemove ${x} ${y} sleep 0.3 mousedown 1 sleep 0.3 mousemove ${x + 30} ${y + 9} sleep 0.3`,
      );
      for (let step = 0; step < 20; step++) {
        await point(`mousemove ${target[0] + step} ${target[1]} sleep 0.1`);
        if (await run((ready) => document.querySelector(ready) !== null, [readySelector])) return true;
      }
      return point(`mousemove ${x} ${y}`);
    }
    await expect.poll(hover).toBe(true);
    await point('sleep 0.3 mouseup 1');
  }
  return { run, dragFolder };
}

/** Runs in the browser's own window. Adds a handle that drags a folder, and gives its place on the screen. */
function offerFolder(path) {
  const folder = window.Cc['@mozilla.org/file/local;1'].createInstance(window.Ci.nsIFile);
  folder.initWithPath(path);
  const handle = Object.assign(document.createElement('div'), { draggable: true, textContent: 'A folder' });
  handle.style.cssText = 'position: fixed; inset: 0 auto auto 0; padding: 30px; z-index: 99; background: white';
  handle.addEventListener('dragstart', ({ dataTransfer }) =>
    dataTransfer.mozSetDataAt('application/x-moz-file', folder, 0),
  );
  document.body.append(handle);
  return [window.mozInnerScreenX + 20, window.mozInnerScreenY + 20];
}

function placeOf(selector) {
  const { x, y } = document.querySelector(selector).getBoundingClientRect();
  return [window.mozInnerScreenX + x + 30, window.mozInnerScreenY + y + 30].map(Math.round);
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { backEndOf, servers } from '../support/backend.ts';
import { scratch } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { recipientsOnLoopback } from './recipients.ts';
import { inputsIn, sceneIn } from './scene.ts';
import { watchedSigners } from './signers.ts';

const PUPPET = fileURLToPath(new URL('puppet.js', import.meta.url));

/** An installation with `count` documents, each for a job of `kind`. On PostgreSQL it has a backup. */
export async function installation(kind, count = 1) {
  const at = scratch();
  for (let number = 1; number <= count; number++)
    at.write(`in/${number}.pdf`, contract(`MARKER-${number}`, 'PASS-WORD'));
  const { signer, documentSigner, seen } = watchedSigners();
  const { messages, recipients, settings: channels } = await recipientsOnLoopback();
  const settings = { ...channels, ...backEndOf(at), diskFreePercent: 0, retryDelay: '1ms', threads: 1 };
  if (servers) {
    const chancery = await openIn(at, settings, { signer, documentSigner });
    await chancery.backups.create(at('backup')).finally(() => chancery.close());
  }
  const [inputs, folders] = [inputsIn(at), { out: at('out'), evidence: at('evidence') }];

  /** A packet is named by its file, which gives it a folder of its own when there are several. */
  function inputOf(number) {
    const file = at(`in/${number}.pdf`);
    const packet = {
      schemaVersion: 1,
      key: `${number}`,
      documents: [{ id: 'only', file }],
      recipients: [recipients[1]],
    };
    return kind === 'seal' ? file : at.write(`${number}.json`, JSON.stringify(packet));
  }

  /**
   * Runs one job in a process of its own. `on.password`, `on.plaintext`, `on.sign` and `on.notice` run while it waits for
   * an answer. Gives its results or its error, or nothing if it died.
   */
  async function run({ number = 1, dieAt = 0, wrapper = [], on = {}, lease = undefined } = {}) {
    const [program, ...rest] = [...wrapper, process.execPath, PUPPET];
    const child = spawn(program, rest, {
      cwd: at(),
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      serialization: 'advanced',
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    let end;
    const answers = {
      password: () => 'PASS-WORD',
      sign: ({ bytes, ...call }) => signer.sign(bytes, call),
      signDocument: ({ bytes, ...call }) => documentSigner.sign(bytes, call),
      end(value) {
        end = value;
      },
    };
    child.on('message', async ({ id, name, value }) => {
      const answer = await answers[name]?.(value);
      await on[name]?.(value, child);
      child.send({ id, value: answer }, () => {});
    });
    const options = { ...folders, out: kind === 'packet' ? at('out', `${number}`) : at('out') };
    const publicKey = signer.publicKey.export({ type: 'spki', format: 'pem' });
    child.send({
      kind,
      input: inputOf(number),
      options,
      settings: { ...settings, lease },
      publicKey,
      chain: documentSigner.chain,
      dieAt,
    });
    const [status, signal] = await once(child, 'close');
    if (status !== 0 && !(dieAt && signal === 'SIGKILL'))
      throw new Error(`The process ended with ${status ?? signal}.`);
    return end;
  }

  /** Runs the jobs of the first `count` documents again, in this process. */
  async function again(count = 1) {
    const chancery = await openIn(at, settings, { signer, documentSigner });
    const all = Array.from({ length: count }, (_, index) => inputOf(index + 1));
    const out = kind === 'packet' && count === 1 ? at('out/1') : at('out');
    const program = kind === 'seal' && { onPlaintext() {} };
    return chancery[kind](all, { ...folders, out, ...program, passwords: ['PASS-WORD'] }).finally(() =>
      chancery.close(),
    );
  }

  return { at, run, again, scene: (more = {}) => sceneIn(at, { ...seen, ...folders, inputs, messages, ...more }) };
}

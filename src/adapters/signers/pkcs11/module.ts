import { codeOf, messageOf, orUndefined, UsageError } from '../../../core/errors.ts';
import { canonicalPath, statIfThere } from '../../system/files.ts';
import { type Binding, type Cryptoki, loadBinding } from './binding.ts';

/** A module is initialised once for the whole process (PKCS#11 §5.4), so all its signers must share one of these. */
const loaded = new Map<string, Module>();

export async function loadModule(setting: string, path: string): Promise<Module> {
  const binding = await loadBinding().catch((error) => {
    throw new UsageError(
      `${setting}: a PKCS#11 signer needs the package pkcs11js, which did not load (${codeOf(error)}). ` +
        'Run "npm install pkcs11js" beside chancery, with a C++ compiler and with install scripts allowed.',
      { cause: error },
    );
  });
  if (!statIfThere(path)) throw new UsageError(`${setting}.module: cannot find ${path}. Check its name.`);
  const file = canonicalPath(path);
  try {
    const module = loaded.get(file) ?? new Module(binding, file);
    loaded.set(file, module);
    return module;
  } catch (error) {
    throw new UsageError(`${setting}.module: ${path} is not a PKCS#11 module for this machine (${messageOf(error)}).`, {
      cause: error,
    });
  }
}

/** A vendor's library. It is started for the first session, and finalised after the last. */
export class Module {
  readonly ck: Binding;
  readonly api: Cryptoki;
  /** The open sessions, by their owners. */
  readonly #sessions = new Map<object, Buffer>();
  #startedHere = false;

  constructor(ck: Binding, path: string) {
    this.ck = ck;
    this.api = new ck.PKCS11();
    this.api.load(path);
  }

  /** Undefined if no token has that label. */
  openSession(owner: object, label: string): Buffer | undefined {
    this.#start();
    const labelAt = (slot: Buffer) => orUndefined(() => this.api.C_GetTokenInfo(slot).label.replace(/[ \0]+$/, ''));
    const slot = this.api.C_GetSlotList(true).find((each) => labelAt(each) === label);
    if (!slot) return undefined;
    const session = this.api.C_OpenSession(slot, this.ck.CKF_SERIAL_SESSION);
    this.#sessions.set(owner, session);
    return session;
  }

  /** Finalising matters to recovery: many modules look for tokens only as they start. */
  closeSession(owner: object): void {
    const session = this.#sessions.get(owner);
    this.#sessions.delete(owner);
    if (session) orUndefined(() => this.api.C_CloseSession(session));
    if (this.#sessions.size > 0 || !this.#startedHere) return;
    this.#startedHere = false;
    orUndefined(() => this.api.C_Finalize());
  }

  #start(): void {
    try {
      this.api.C_Initialize({ flags: this.ck.CKF_OS_LOCKING_OK });
      this.#startedHere = true;
    } catch (error) {
      if (messageOf(error) !== 'CKR_CRYPTOKI_ALREADY_INITIALIZED') throw error;
    }
  }
}

import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { onTestFinished, vi } from 'vitest';
import { scratch } from './folders.ts';
import { PATH, PKCS11JS } from './programs.ts';

const MODULE = '/usr/lib/softhsm/libsofthsm2.so';
export const PIN = 'pin-7391-zq';
/** For `needing`. */
export const SOFTHSM = ['softhsm2-util', PKCS11JS];

/** A token that holds `keyPem` and lasts as long as the test. SoftHSM shows a process one folder of tokens at a time. */
export function softToken(keyPem) {
  const at = scratch();
  mkdirSync(at('tokens'));
  const SOFTHSM2_CONF = at.write('softhsm2.conf', `directories.tokendir = ${at('tokens')}\nlog.level = ERROR\n`);
  vi.stubEnv('SOFTHSM2_CONF', SOFTHSM2_CONF);
  onTestFinished(() => vi.unstubAllEnvs());
  const util = (...args) => execFileSync('softhsm2-util', [...args, '--pin', PIN], { env: { PATH, SOFTHSM2_CONF } });
  util('--init-token', '--free', '--label', 'office', '--so-pin', 'officer');
  const addKey = (pem, label, id) =>
    util('--import', at.write('key.pem', pem), '--token', 'office', '--label', label, '--id', id);
  addKey(keyPem, 'documents', '01');

  const ck = createRequire(import.meta.url)('pkcs11js');
  const api = new ck.PKCS11();
  api.load(MODULE);
  const slot = () => api.C_GetSlotList(true)[0];

  /** Only while no signer is open. */
  function edit(change) {
    api.C_Initialize();
    try {
      const session = api.C_OpenSession(slot(), ck.CKF_SERIAL_SESSION | ck.CKF_RW_SESSION);
      api.C_Login(session, ck.CKU_USER, PIN);
      change(session);
    } finally {
      api.C_Finalize();
    }
  }
  const template = (values) => Object.entries(values).map(([name, value]) => ({ type: ck[name], value }));
  function find(session, objectClass) {
    api.C_FindObjectsInit(session, template({ CKA_CLASS: objectClass }));
    const found = api.C_FindObjects(session);
    api.C_FindObjectsFinal(session);
    return found;
  }

  return {
    config: { type: 'pkcs11', module: MODULE, token: 'office', key: 'documents', pinFile: at.write('pin', `${PIN}\n`) },
    addKey,
    addCertificates(certificates) {
      const kind = { CKA_CLASS: ck.CKO_CERTIFICATE, CKA_CERTIFICATE_TYPE: ck.CKC_X_509, CKA_TOKEN: true };
      const attributes = (CKA_VALUE) => template({ ...kind, CKA_SUBJECT: Buffer.of(0x30, 0), CKA_VALUE });
      edit((session) => certificates.map((each) => api.C_CreateObject(session, attributes(each))));
    },
    removePublicKey: () => edit((session) => api.C_DestroyObject(session, find(session, ck.CKO_PUBLIC_KEY))),
    forbidSigning: () =>
      edit((session) =>
        api.C_SetAttributeValue(session, find(session, ck.CKO_PRIVATE_KEY), template({ CKA_SIGN: false })),
      ),
    dropSessions: () => api.C_CloseAllSessions(slot()),
    remove() {
      api.C_CloseAllSessions(slot());
      renameSync(at('tokens'), at('removed'));
      mkdirSync(at('tokens'));
    },
    insert: () => renameSync(at('removed'), at('tokens')),
  };
}

// What we use of pkcs11js. Its own types would make it a dependency of the build, and then
// every installation from git would need a C++ compiler.

export type Template = { type: number; value?: number | string | Buffer }[];

export interface Cryptoki {
  load(path: string): void;
  C_Initialize(options: { flags: number }): void;
  C_Finalize(): void;
  C_GetSlotList(tokenPresent: boolean): Buffer[];
  C_GetTokenInfo(slot: Buffer): { label: string; serialNumber: string; flags: number };
  C_GetSessionInfo(session: Buffer): { slotID: Buffer; state: number };
  C_OpenSession(slot: Buffer, flags: number): Buffer;
  C_CloseSession(session: Buffer): void;
  C_Login(session: Buffer, userType: number, pin?: string): void;
  C_FindObjectsInit(session: Buffer, template: Template): void;
  C_FindObjects(session: Buffer, most: number): Buffer[];
  C_FindObjectsFinal(session: Buffer): void;
  C_GetAttributeValue(session: Buffer, object: Buffer, template: Template): { value: Buffer }[];
  C_SignInit(session: Buffer, mechanism: { mechanism: number }, key: Buffer): void;
  C_SignAsync(session: Buffer, input: Buffer, output: Buffer): Promise<Buffer>;
}

type Constant =
  | `CKA_${'ALWAYS_AUTHENTICATE' | 'CLASS' | 'EC_POINT' | 'ID' | 'LABEL' | 'MODULUS' | 'SIGN' | 'VALUE'}`
  | `CKF_${'OS_LOCKING_OK' | 'SERIAL_SESSION' | 'USER_PIN_FINAL_TRY'}`
  | `CKM_${'ECDSA' | 'SHA256_RSA_PKCS'}`
  | `CKO_${'CERTIFICATE' | 'PRIVATE_KEY' | 'PUBLIC_KEY'}`
  | `CKU_${'CONTEXT_SPECIFIC' | 'USER'}`;

export type Binding = Record<Constant, number> & { PKCS11: new () => Cryptoki };

const PACKAGE = 'pkcs11js';

export const loadBinding = async (): Promise<Binding> => (await import(PACKAGE)).default;

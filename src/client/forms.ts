/** A File is a Blob, and a Buffer is a Uint8Array. */
export type Bytes = Blob | Uint8Array | ArrayBuffer;

/** The JSON goes first, so that the service can refuse a mistake before the uploads. */
export function formOf(
  field: string,
  json: object,
  files: [field: string, bytes: Bytes | undefined, filename?: string][],
  passwords: string[] = [],
): FormData {
  const form = new FormData();
  form.append(field, JSON.stringify(json));
  for (const password of passwords) form.append('password', password);
  for (const [name, bytes, filename = name] of files) {
    if (bytes) form.append(name, bytes instanceof Blob ? bytes : new Blob([bytes as ArrayBuffer]), filename);
  }
  return form;
}

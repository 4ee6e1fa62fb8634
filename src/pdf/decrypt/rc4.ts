/** RC4, which OpenSSL 3 leaves out by default. The returned function continues one key stream. */
export function rc4(key: Uint8Array): (data: Uint8Array) => Buffer {
  const state = new Int32Array(256);
  for (let i = 0; i < 256; i++) state[i] = i;
  for (let i = 0, j = 0; i < 256; i++) {
    const held = state[i] as number;
    j = (j + held + (key[i % key.length] as number)) & 0xff;
    state[i] = state[j] as number;
    state[j] = held;
  }
  let done = 0;
  let j = 0;
  return (data) => {
    const output = Buffer.allocUnsafe(data.length);
    j = crypt(state, done, j, data, output);
    done = (done + data.length) & 0xff;
    return output;
  };
}

function crypt(state: Int32Array, startI: number, startJ: number, data: Uint8Array, output: Uint8Array): number {
  let i = startI;
  let j = startJ;
  for (let index = 0, length = data.length; index < length; index++) {
    i = (i + 1) & 0xff;
    const first = state[i] as number;
    j = (j + first) & 0xff;
    const second = state[j] as number;
    state[i] = second;
    state[j] = first;
    output[index] = (data[index] as number) ^ (state[(first + second) & 0xff] as number);
  }
  return j;
}

// V8 drops the bounds checks on arrays that are module constants, which doubles the speed. So every key
// stream is copied into these, run, and copied out.
const STATE = new Int32Array(256);
const WORK = new Uint8Array(16 * 1024);

/** RC4, which OpenSSL 3 leaves out by default. */
export function rc4Whole(key: Uint8Array, data: Uint8Array): Buffer {
  schedule(key);
  return run(data, { i: 0, j: 0 });
}

/** The returned function continues one key stream. */
export function rc4Stream(key: Uint8Array): (data: Uint8Array) => Buffer {
  schedule(key);
  const saved = STATE.slice();
  const position = { i: 0, j: 0 };
  return (data) => {
    STATE.set(saved);
    const output = run(data, position);
    saved.set(STATE);
    return output;
  };
}

function run(data: Uint8Array, position: { i: number; j: number }): Buffer {
  const output = Buffer.allocUnsafe(data.length);
  for (let start = 0; start < data.length; start += WORK.length) {
    const part = data.subarray(start, start + WORK.length);
    WORK.set(part);
    position.j = crypt(position.i, position.j, part.length);
    position.i = (position.i + part.length) & 0xff;
    output.set(WORK.subarray(0, part.length), start);
  }
  WORK.fill(0, 0, data.length);
  return output;
}

function schedule(key: Uint8Array): void {
  for (let i = 0; i < 256; i++) STATE[i] = i;
  for (let i = 0, j = 0, k = 0; i < 256; i++, k = k + 1 === key.length ? 0 : k + 1) {
    const held = STATE[i] as number;
    j = (j + held + (key[k] as number)) & 0xff;
    STATE[i] = STATE[j] as number;
    STATE[j] = held;
  }
}

function crypt(startI: number, startJ: number, length: number): number {
  let i = startI & 0xff;
  let j = startJ & 0xff;
  for (let index = 0; index < length; index++) {
    i = (i + 1) & 0xff;
    const first = STATE[i] as number;
    j = (j + first) & 0xff;
    const second = STATE[j] as number;
    STATE[i] = second;
    STATE[j] = first;
    WORK[index] = (WORK[index] as number) ^ (STATE[(first + second) & 0xff] as number);
  }
  return j;
}

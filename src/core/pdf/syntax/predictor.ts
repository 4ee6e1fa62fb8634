import { malformed } from '../damage.ts';
import { asNumber, type Dict } from './objects.ts';

const TIFF = 2;
const FIRST_PNG = 10;
const [SUB, UP, AVERAGE, PAETH] = [1, 2, 3, 4];

/** ISO 32000-2 §7.4.4.4. */
export function undoPredictor(data: Buffer, parameters: Dict | undefined): Buffer {
  const parameter = (name: string, fallback: number) => asNumber(parameters?.get(name)) ?? fallback;
  const predictor = parameter('Predictor', 1);
  if (predictor === 1) return data;
  const pixelBits = parameter('Colors', 1) * parameter('BitsPerComponent', 8);
  const pixelBytes = Math.ceil(pixelBits / 8);
  const rowBytes = Math.ceil((pixelBits * parameter('Columns', 1)) / 8);
  const tagged = predictor >= FIRST_PNG;
  const supported = tagged || (predictor === TIFF && parameter('BitsPerComponent', 8) === 8);
  if (!supported || rowBytes < 1) throw malformed('a stream has an unknown predictor');

  const output = Buffer.alloc(data.length);
  let written = 0;
  for (let position = 0; position < data.length; ) {
    const method = tagged ? data[position++] : SUB;
    for (let column = 0; column < rowBytes && position < data.length; column++, written++) {
      const hasLeft = column >= pixelBytes;
      const left = hasLeft ? (output[written - pixelBytes] ?? 0) : 0;
      const above = output[written - rowBytes] ?? 0;
      const corner = hasLeft ? (output[written - rowBytes - pixelBytes] ?? 0) : 0;
      output[written] = (data[position++] ?? 0) + predict(method, left, above, corner);
    }
  }
  return output.subarray(0, written);
}

function predict(method: number | undefined, left: number, above: number, corner: number): number {
  if (method === SUB) return left;
  if (method === UP) return above;
  if (method === AVERAGE) return (left + above) >> 1;
  if (method !== PAETH) return 0;
  const distance = (value: number) => Math.abs(left + above - corner - value);
  if (distance(left) <= distance(above) && distance(left) <= distance(corner)) return left;
  return distance(above) <= distance(corner) ? above : corner;
}

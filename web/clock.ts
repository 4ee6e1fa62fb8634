/** A `Date` header is cut to the second and takes time to arrive, so a smaller difference means nothing. */
const TOLERANCE = 3000;

let offset = 0;

/** Learns from an answer how wrong this computer's clock is. */
export function setClockBy({ headers }: Response): void {
  const difference = Date.parse(headers.get('date') ?? '') - Date.now();
  if (Math.abs(difference - offset) > TOLERANCE) offset = difference + 500;
}

/** The time by the service's clock, which is the one that deadlines follow. */
export const now = (): number => Date.now() + offset;

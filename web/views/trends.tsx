import type { Sample } from '../../src/core/api/health.ts';
import { STATES } from '../../src/core/states.ts';
import { bytes, count, span, words } from '../format.ts';
import { Card, Empty } from '../parts/layout.tsx';
import { type Line, Plot } from '../parts/plot.tsx';

const multiples = (base: number, powers: number, factors: number[]) =>
  Array.from({ length: powers }, (_, power) => factors.map((factor) => factor * base ** power)).flat();

const COUNTS = multiples(10, 7, [1, 2, 5]);
const SIZES = multiples(1024, 5, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]);
const SECONDS = [
  ...multiples(60, 2, [1, 2, 5, 10, 20, 30]),
  3600,
  7200,
  21_600,
  ...COUNTS.map((days) => days * 86_400),
];

export function Trends({ samples }: { samples: Sample[] }) {
  if (samples.length < 2)
    return (
      <div class="card">
        <Empty icon="overview" title="The plots begin once there are two samples" />
      </div>
    );
  const times = samples.map(({ time }) => Date.parse(time) / 1000);
  const line = (label: string, colour: string, read: (sample: Sample, index: number) => number): Line => ({
    label,
    colour,
    values: samples.map(read),
  });
  const rateOf = (outcome: 'delivered' | 'rejected') => (sample: Sample, index: number) => {
    // The first sample's period is not known, and is taken to be the second's.
    const end = Math.max(1, index);
    return (60 * sample[outcome]) / Math.max(1, (times[end] ?? 0) - (times[end - 1] ?? 0));
  };
  const throughput = [line('Delivered', 'good', rateOf('delivered')), line('Rejected', 'bad', rateOf('rejected'))];
  const ages = STATES.map((state) => line(words(state), state, ({ ageByState }) => ageByState[state] ?? 0)).filter(
    ({ values, colour }) => colour === 'accepted' || values.some((age) => age > 0),
  );
  const held = [
    line('Reserved', 'accent', ({ bytesReserved }) => bytesReserved),
    line('Used', 'decrypted', ({ bytesUsed }) => bytesUsed),
  ];
  return (
    <div class="plots">
      <Card title="Throughput" note="Jobs a minute">
        <Plot times={times} lines={throughput} format={count} steps={COUNTS} />
      </Card>
      <Card title="Age by state" note="Of the oldest job">
        <Plot times={times} lines={ages} format={span} steps={SECONDS} />
      </Card>
      <Card title="Bytes in flight" note="Temporary plaintext">
        <Plot times={times} lines={held} format={bytes} steps={SIZES} />
      </Card>
    </div>
  );
}

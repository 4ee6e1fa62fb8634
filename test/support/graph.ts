import { spawnSync } from 'node:child_process';

const OF_THE_FILE = [
  '/Encrypt',
  '/ID',
  '/Size',
  '/Prev',
  '/XRefStm',
  '/Type',
  '/W',
  '/Index',
  '/Length',
  '/Filter',
  '/DecodeParms',
];

export function qpdf(...args) {
  return spawnSync('qpdf', args, { maxBuffer: 2 ** 30, encoding: 'utf8' });
}

/** Every string and stream that the trailer leads to, as qpdf reads them, with objects numbered in the order met. */
export function objectGraph(file, password = '') {
  const args = ['--json=2', '--json-key=qpdf', '--json-stream-data=inline', '--decode-level=none'];
  const objects = JSON.parse(qpdf(`--password=${password}`, ...args, file).stdout).qpdf[1];
  const order = new Map();

  function normalise(value) {
    if (typeof value === 'string' && /^\d+ \d+ R$/.test(value)) {
      const target = objects[`obj:${value}`];
      if (!target || target.value === null) return null;
      if (!order.has(value)) order.set(value, order.size);
      return `object ${order.get(value)}`;
    }
    if (Array.isArray(value)) return value.map(normalise);
    if (value === null || typeof value !== 'object') return value;
    const entries = Object.keys(value)
      .sort()
      .map((key) => [key, normalise(value[key])]);
    return Object.fromEntries(entries.filter(([, entry]) => entry !== null));
  }

  const graph = [
    normalise(Object.fromEntries(Object.entries(objects.trailer.value).filter(([key]) => !OF_THE_FILE.includes(key)))),
  ];
  for (const [ref] of order) {
    const { value, stream } = objects[`obj:${ref}`];
    graph.push(stream ? { dict: normalise(withoutCrypt(stream.dict)), data: stream.data } : normalise(value));
  }
  return graph;
}

function withoutCrypt({ '/Length': _, '/Filter': filter = [], '/DecodeParms': parameters = [], ...rest }) {
  const filters = [filter].flat().map((name, index) => [name, [parameters].flat()[index] ?? null]);
  return { ...rest, filters: filters.filter(([name]) => name !== '/Crypt') };
}

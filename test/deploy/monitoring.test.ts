import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { ALERTS } from '../../src/core/api/health.ts';
import { watched } from '../features/monitoring/support.ts';
import { HOUR } from '../support/clock.ts';
import { scratch } from '../support/folders.ts';
import { inProject } from '../support/manual.ts';
import { needing, PATH } from '../support/programs.ts';
import { read } from './support.ts';

const rules = parse(read('deploy/prometheus/rules.yaml')).groups.flatMap(({ rules }) => rules);
const { panels, templating } = JSON.parse(read('deploy/grafana/chancery.json'));
const plotted = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
const metricsIn = (text) => [...new Set(text.match(/\b(chancery|delivery_job)_\w+/g))];

function promtool(args, input = undefined) {
  const { status, stdout, stderr } = spawnSync('promtool', args, { env: { PATH }, input, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

async function pageWithAnAlert() {
  const { api, clock, submit } = await watched({ worker: false });
  await submit();
  clock.skip(23.5 * HOUR);
  return (await api('GET /metrics')).bytes.toString();
}

needing('promtool')('the rules pass their unit tests', () => {
  const { status, output } = promtool(['test', 'rules', inProject('deploy/prometheus/rules.test.yaml')]);
  expect(status, output).toBe(0);
});

needing('promtool')("Prometheus reads the dashboard's queries, and finds no fault with our metrics", async () => {
  const recorded = plotted.map((expr, index) => ({
    record: `q${index}`,
    expr: expr.replace('$__rate_interval', '1m'),
  }));
  const file = scratch().write('rules.yaml', stringify({ groups: [{ name: 'panels', rules: recorded }] }));
  expect(promtool(['check', 'rules', file])).toMatchObject({ status: 0 });
  const ours = (await pageWithAnAlert()).split('\n').filter((line) => metricsIn(line).length > 0);
  expect(promtool(['check', 'metrics'], `${ours.join('\n')}\n`)).toEqual({ status: 0, output: '' });
});

test('every metric and label that the rules and the dashboard name is served, and the manual lists them all', async () => {
  const page = await pageWithAnAlert();
  const queries = [...rules.map(({ expr }) => expr), ...plotted];
  for (const query of [...queries, ...templating.list.slice(1).map(({ query }) => query)]) {
    const [metric] = metricsIn(query);
    const series = page.split('\n').find((line) => line.split(/[{ ]/)[0] === metric);
    expect(series, query).toBeDefined();
    const grouped = [...query.matchAll(/by \((.*?)\)/g)].flatMap(([, labels]) => labels.split(', '));
    const matched = query.match(/\w+(?==~?")/g) ?? [];
    // Prometheus itself adds `job`.
    for (const label of [...grouped, ...matched]) if (label !== 'job') expect(series, query).toContain(`${label}="`);
  }
  const served = metricsIn(page.match(/^# TYPE .*/gm).join());
  expect(metricsIn(read('docs/monitoring.md')).sort()).toEqual(served.sort());
});

test('each alert has a rule that pages, and each rule a procedure', () => {
  const headings = read('docs/runbook.md').match(/(?<=^## ).*/gm);
  const anchors = headings.map(
    (text) => `docs/runbook.md#${text.toLowerCase().replaceAll('`', '').replaceAll(' ', '-')}`,
  );
  for (const { annotations } of rules) expect(anchors).toContain(annotations.runbook);
  for (const name of ALERTS) {
    expect(rules.find(({ expr }) => expr.includes(`name="${name}"`))).toMatchObject({
      labels: { severity: 'page' },
      annotations: { runbook: `docs/runbook.md#${name}` },
    });
  }
});

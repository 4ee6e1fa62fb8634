import { by, byJob } from './rows.ts';

const hasEnded = ({ state }) => state === 'delivered' || state === 'rejected';

export function* outcome({ jobs }, { unsettled, states }) {
  for (const job of jobs) {
    if (!unsettled && !hasEnded(job)) yield `job ${job.id} is still ${job.state}`;
    if (job.state === 'rejected' && !job.errorClass) yield `job ${job.id} is rejected for no reason`;
  }
  const found = by(jobs, ({ state }) => state);
  for (const state of states ? new Set([...found.keys(), ...Object.keys(states)]) : []) {
    const [count, wanted] = [found.get(state)?.length ?? 0, states[state] ?? 0];
    if (count !== wanted) yield `${count} jobs are ${state}, not ${wanted}`;
  }
}

const ATTEMPT = '(admitted (decrypted (rendered )?(validated )?)?)';
const SIGNED = 'admitted decrypted (rendered )?validated signed committed (purged (delivered |rejected )?)?';
const LIFE = new RegExp(`^accepted (${ATTEMPT}(parked )?accepted )*(${SIGNED}|(${ATTEMPT}(parked )?)?(rejected )?)$`);

export function* history({ jobs, events }) {
  const transitions = byJob(events.filter(({ to }) => to !== null));
  for (const { id, state } of jobs) {
    const steps = transitions.get(id) ?? [];
    const life = steps.map(({ to }) => `${to} `).join('');
    const isChain = steps.every(({ from }, index) => from === (steps[index - 1]?.to ?? null));
    if (!isChain || !LIFE.test(life))
      yield `job ${id} cannot have gone ${steps.map(({ from, to }) => `${from}>${to}`)}`;
    if (steps.at(-1)?.to !== state) yield `job ${id} is ${state}, but its last event says ${steps.at(-1)?.to}`;
    let latest = 0;
    for (const { to, attempt } of steps) {
      if (to === 'admitted') latest++;
      if (attempt !== latest) yield `job ${id} was moved to ${to} by attempt ${attempt}, during attempt ${latest}`;
    }
  }
}

export function* messages({ deliveries, jobs, expired, events }, { messages }) {
  if (!messages) return;
  const received = new Set(messages.map(({ id }) => id));
  const purged = new Set(events.filter(({ to }) => to === 'purged').map(({ jobId }) => jobId));
  for (const { id } of expired) purged.add(id);
  const delivered = new Set(jobs.filter(({ state }) => state === 'delivered').map(({ id }) => id));
  for (const { id, jobId, state, required, recipient, replacedBy, purpose } of deliveries) {
    const hasArrived = received.delete(id);
    if (hasArrived && recipient && !purged.has(jobId)) yield `job ${jobId} was sent before its purge`;
    if (!hasArrived && (state === 'accepted' || (required && !replacedBy && !purpose && delivered.has(jobId))))
      yield `message ${id} never arrived`;
  }
  for (const id of received) yield `message ${id} is on no record`;
}

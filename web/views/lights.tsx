import { useState } from 'preact/hooks';
import { countAlerts } from '../../src/core/api/alert-count.ts';
import type { AlertName, Health } from '../../src/core/api/health.ts';
import { count, words } from '../format.ts';
import { Icon } from '../parts/icon.tsx';
import { Card } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, JobLink, When } from '../parts/values.tsx';

const LIGHTS = {
  delivery: {
    green: ['On time', 'No job or message is late or stuck.'],
    red: ['At risk', 'Work is held up, a recipient was not reached, or a job is near or past its deadline.'],
  },
  plaintext: {
    green: ['Clean', 'No plaintext or stored copy has outlasted its time.'],
    red: ['Left behind', 'Something that should be gone still exists.'],
  },
};
const UNKNOWN = ['Unknown', 'Waiting for the service.'];

/** Each says it by colour, shape and word. */
export function Lights({ health }: { health: Health | undefined }) {
  return (
    <div class="columns even">
      {(['delivery', 'plaintext'] as const).map((name) => {
        const colour = health?.[name];
        const [verdict, meaning] = colour ? LIGHTS[name][colour] : UNKNOWN;
        const tone = colour ? (colour === 'green' ? 'good' : 'bad') : 'unknown';
        return (
          <div key={name} class={`card light verdict ${tone}`} role="status" aria-label={`${words(name)} health`}>
            <span class="lamp">
              <Icon name={tone} />
            </span>
            <div>
              <h2>{words(name)} health</h2>
              <strong>{verdict}</strong>
              <p>{meaning}</p>
            </div>
          </div>
        );
      })}
    </div>
  );
}

export function Procedure({ name }: { name: AlertName }) {
  return (
    <a href={`runbook#${name}`} target="_blank" rel="noreferrer" aria-label={`Runbook: ${words(name)}`}>
      Runbook
    </a>
  );
}

/** Of each name at first, so that a flood of one does not hide why the other light is red. */
const LISTED = 10;

export function Alerts({ firing, alerts }: Health) {
  const [isWhole, setWhole] = useState(false);
  const listed = isWhole ? alerts : alerts.filter(({ name }, index) => alerts[index - LISTED]?.name !== name);
  const more = listed.length < alerts.length && (
    <button type="button" onClick={() => setWhole(true)}>
      Show more
    </button>
  );
  const total = countAlerts({ firing, alerts });
  const part = total > listed.length ? `${count(listed.length)} shown of ` : '';
  return (
    <Card title="Alerts" note={`${part}${count(total)} firing`} actions={more}>
      <Table
        rows={listed}
        columns={{
          Alert: ({ name, summary }) => (
            <>
              <Badge state={name} tone="bad" /> <Procedure name={name} />
              <small>{summary}</small>
            </>
          ),
          Job: ({ jobId, key }) => (
            <>
              {jobId && <JobLink id={jobId} />}
              {key && (
                <small>
                  <bdi>{[key].flat().join(' / ')}</bdi>
                </small>
              )}
            </>
          ),
          'Stalled at': ({ stalledTransition, state }) => <span class="unbroken">{stalledTransition ?? state}</span>,
          Signature: ({ signaturePresent }) => (signaturePresent ? 'Present' : 'None'),
          Since: ({ since }) => <When time={since} />,
        }}
      />
    </Card>
  );
}

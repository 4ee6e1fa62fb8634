import { useState } from 'preact/hooks';
import type { Endpoint } from '../../../src/core/api/resources.ts';
import { useAction, useLive } from '../../live.ts';
import { Ask } from '../../parts/ask.tsx';
import { Card, Failure, Loaded } from '../../parts/layout.tsx';
import { Table } from '../../parts/table.tsx';
import { When } from '../../parts/values.tsx';
import { useSession } from '../../session.ts';
import { Secret } from './secret.tsx';

const EVENTS: Record<Endpoint['events'][number], string> = {
  'delivery.bounced': 'Bounces',
  'delivery.failed': 'Failed deliveries',
  'delivery.downloaded': 'Downloads',
};

export function Webhooks() {
  const { remove } = useSession();
  const live = useLive<{ webhooks: Endpoint[] }>('webhooks', 10);
  return (
    <Card title="Webhook endpoints" note="Each is told of every job's outcome">
      <NewEndpoint />
      <Loaded live={live}>
        {({ webhooks }) =>
          webhooks.length > 0 && (
            <Table
              rows={webhooks}
              keyOf={({ id }) => id}
              columns={{
                URL: ({ url }) => <span class="endpoint">{url}</span>,
                'Told of': ({ events }) => ['Outcomes', ...events.map((event) => EVENTS[event])].join(', '),
                Added: ({ createdAt }) => <When time={createdAt} />,
                Action: ({ id, url }) => (
                  <Ask
                    isFinal
                    label="Remove"
                    title="Remove this endpoint?"
                    verb="Remove the endpoint"
                    onYes={() => remove(`webhooks/${id}`)}
                  >
                    {() => (
                      <p>
                        <span class="endpoint">{url}</span> will be told of no further jobs.
                      </p>
                    )}
                  </Ask>
                ),
              }}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

function NewEndpoint() {
  const { post } = useSession();
  const { run, isBusy, error } = useAction();
  const [secret, setSecret] = useState<string>();

  function add(event: Event) {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const given = new FormData(form);
    if (isBusy || secret) return;
    void run(async () => {
      const wanted = { url: given.get('url'), events: given.getAll('events') };
      setSecret((await post<{ secret: string }>('webhooks', wanted)).secret);
      form.reset();
    });
  }
  return (
    <div class="adding">
      <form onSubmit={add}>
        <label class="wide">
          Endpoint URL
          <input name="url" type="url" required maxLength={2000} placeholder="https://…" />
        </label>
        <fieldset>
          <legend>Also tell it of</legend>
          {Object.entries(EVENTS).map(([event, name]) => (
            <label key={event} class="choice">
              <input type="checkbox" name="events" value={event} />
              {name}
            </label>
          ))}
        </fieldset>
        <button type="submit" class="primary" aria-busy={isBusy} disabled={secret !== undefined}>
          Add the endpoint
        </button>
      </form>
      <Failure>{error}</Failure>
      {secret && (
        <Secret label="The secret that signs its messages" value={secret} onDone={() => setSecret(undefined)} />
      )}
    </div>
  );
}

import { useState } from 'preact/hooks';
import { path } from '../../../src/client/connection.ts';
import type { Template } from '../../../src/core/api/resources.ts';
import { useLive } from '../../live.ts';
import { Download } from '../../parts/actions.tsx';
import { Drop } from '../../parts/drop.tsx';
import { Empty, Loaded, Page } from '../../parts/layout.tsx';
import { Table } from '../../parts/table.tsx';
import { Badge, When } from '../../parts/values.tsx';
import { useSession } from '../../session.ts';
import { Designer } from './designer.tsx';
import { ENDINGS, formOfDropped } from './forms.ts';

type Listed = { templates: Template[] };

const referenceTo = ({ name, version }: Template) => `${name}@${version}`;

export function Templates() {
  const { may, get, post } = useSession();
  const [outcome, setOutcome] = useState('');
  const list = useLive<Listed>('templates', 15);
  async function add(form: FormData) {
    const before = await get<Listed>('templates', AbortSignal.timeout(30_000));
    const added = await post<Template>('templates', form);
    const wasThere = before.templates.some(({ digest }) => digest === added.digest);
    return wasThere
      ? `${referenceTo(added)} was already there, and nothing has changed.`
      : `Added ${referenceTo(added)}.`;
  }
  async function addDropped(files: File[]) {
    setOutcome('');
    setOutcome(await add(await formOfDropped(files)));
  }
  return (
    <Page title="Templates" note="What packets are branded with. A version never changes.">
      <div class="card">
        <Loaded live={list}>
          {({ templates }) =>
            templates.length > 0 ? (
              <Versions templates={templates} />
            ) : (
              <Empty icon="templates" title="No templates yet" />
            )
          }
        </Loaded>
      </div>
      {may('administer') && (
        <>
          <Drop title="Drop a template’s JSON, with its logo and font" endings={ENDINGS} onFiles={addDropped} />
          {outcome && (
            <p class="notice good" role="status">
              {outcome}
            </p>
          )}
          <Designer onAdd={add} />
        </>
      )}
    </Page>
  );
}

function Versions({ templates }: { templates: Template[] }) {
  return (
    <Table
      rows={templates}
      keyOf={referenceTo}
      columns={{
        Template: (template) => (
          <>
            <strong>{referenceTo(template)}</strong>
            <small>
              <code title={template.digest}>{template.digest.slice(0, 16)}…</code>
            </small>
          </>
        ),
        Owner: ({ owner }) => owner,
        'Review by': ({ reviewBy, overdue }) => (
          <>
            {reviewBy} {overdue && <Badge state="overdue" tone="warn" />}
          </>
        ),
        Added: ({ addedAt }) => <When time={addedAt} />,
        Download: (template) => {
          const reference = referenceTo(template);
          return <Download route={path`templates/${reference}/preview`} name={`${reference}.pdf`} label="Preview" />;
        },
      }}
    />
  );
}

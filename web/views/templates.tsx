import { useState } from 'preact/hooks';
import { path } from '../../src/client/connection.ts';
import { formOf } from '../../src/client/forms.ts';
import type { Template } from '../../src/core/api/resources.ts';
import { useLive } from '../live.ts';
import { Download } from '../parts/actions.tsx';
import { Drop } from '../parts/drop.tsx';
import { Empty, Loaded, Page } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, When } from '../parts/values.tsx';
import { useSession } from '../session.ts';

const ENDINGS = ['.json', '.png', '.jpg', '.jpeg', '.ttf', '.otf', '.ttc'];
const referenceTo = ({ name, version }: Template) => `${name}@${version}`;

export function Templates() {
  const { may, post } = useSession();
  const [added, setAdded] = useState('');
  async function add(files: File[]) {
    setAdded('');
    setAdded(referenceTo(await post<Template>('templates', await templateForm(files))));
  }
  return (
    <Page title="Templates" note="What packets are branded with. A version never changes.">
      <div class="card">
        <Loaded live={useLive<{ templates: Template[] }>('templates', 15)}>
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
        <Drop title="Drop a template’s JSON, with its logo and font" endings={ENDINGS} onFiles={add} />
      )}
      {added && (
        <p class="notice good" role="status">
          Added {added}.
        </p>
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

/** The JSON names its logo and fonts as files, which the API takes as parts of a form. */
async function templateForm(files: File[]): Promise<FormData> {
  const [json, another] = files.filter(({ name }) => /\.json$/i.test(name));
  if (!json || another) throw new Error('Drop one JSON file, together with the files that it names.');
  const {
    logo,
    font,
    fonts = [],
    ...fields
  } = await new Response(json).json().then(Object, () => {
    throw new Error(`${json.name} is not JSON.`);
  });
  function named(given: unknown): File | undefined {
    const file = files.find(({ name }) => name === String(given).split(/[\\/]/).at(-1));
    if (given && !file) throw new Error(`${json?.name} names ${given}. Drop them together.`);
    return file;
  }
  const listed = [fonts].flat().map((each): [string, File | undefined] => ['fonts', named(each)]);
  return formOf('template', fields, [...Object.entries({ logo: named(logo), font: named(font) }), ...listed]);
}

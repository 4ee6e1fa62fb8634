import { useState } from 'preact/hooks';
import { fullTime, plural } from '../format.ts';
import { useAction } from '../live.ts';
import { Drop, pathOf } from '../parts/drop.tsx';
import { Icon } from '../parts/icon.tsx';
import { Card, Facts, Page } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, JobLink } from '../parts/values.tsx';
import { useSession } from '../session.ts';
import { type Checked, check, type Finding, judge, summarise } from './verdicts.ts';

export function Verify() {
  const session = useSession();
  const { run } = useAction();
  const [checked, setChecked] = useState<Checked[]>([]);
  const [left, setLeft] = useState(0);

  /** No verdict is shown until all are checked: half of a drop could pass where the whole fails. */
  async function take(files: File[], isReplaced: (old: File) => boolean) {
    setLeft((had) => had + files.length);
    const fresh: Checked[] = [];
    for (const file of files) fresh.push(await check(session, file));
    setChecked((had) => [...had.filter(({ file }) => !isReplaced(file)), ...fresh]);
    setLeft((had) => had - files.length);
  }
  function takeDropped(dropped: File[]) {
    // A batch's archive has this beside its results, and it claims nothing that could be checked.
    const files = dropped.filter(({ name }) => name !== 'report.csv' || dropped.length === 1);
    const names = new Set(files.map(pathOf));
    return take(files, (old) => names.has(pathOf(old)));
  }
  const unchecked = new Set(checked.flatMap(({ file, error }) => (error ? file : [])));
  const findings = left > 0 ? [] : judge(checked);
  const actions = (
    <>
      {unchecked.size > 0 && (
        <button type="button" onClick={() => run(() => take([...unchecked], (old) => unchecked.has(old)))}>
          Check again
        </button>
      )}
      <button type="button" onClick={() => setChecked([])}>
        Clear
      </button>
    </>
  );
  return (
    <Page title="Verify" note="Evidence is checked against this installation’s keys. A PDF never leaves your browser.">
      <div class="stack narrow">
        <Drop
          title="Drop evidence or receipts, and any PDFs to match"
          endings={['.json', '.pdf']}
          onFiles={takeDropped}
        />
        <div role="status">
          {left > 0 && <p class="muted">Checking {plural(left, 'file')}…</p>}
          {findings.length > 0 && <Summary findings={findings} />}
        </div>
        {findings.length > 0 && (
          <Card title="Files" note="Failures first" actions={actions}>
            <Table
              rows={findings}
              columns={{
                File: ({ file }) => <bdi>{pathOf(file)}</bdi>,
                Finding: (finding) => (
                  <>
                    <Badge state={finding.verdict} tone={finding.tone === 'unknown' ? 'quiet' : finding.tone} />
                    <small>{finding.reason}</small>
                    <Signed {...finding} />
                  </>
                ),
              }}
            />
          </Card>
        )}
      </div>
    </Page>
  );
}

function Summary({ findings }: { findings: Finding[] }) {
  const { tone, title, tally } = summarise(findings);
  return (
    <div class={`card verdict ${tone}`}>
      <span class="lamp">
        <Icon name={tone === 'warn' ? 'unknown' : tone} />
      </span>
      <div>
        <h2>{title}</h2>
        <p>{tally}</p>
      </div>
    </div>
  );
}

function Signed({ answer }: Checked) {
  const { tenant } = useSession();
  if (!answer?.statement) return null;
  const { predicate, subject } = answer.statement;
  const jobOf = (id: string) => (predicate.tenant === tenant ? <JobLink id={id} /> : id);
  const facts = {
    Job: jobOf(predicate.jobId),
    'Superseded by': answer.supersededBy && jobOf(answer.supersededBy),
    Signed: fullTime(predicate.time),
    'Key id': <code>{predicate.keyId}</code>,
    Inputs: plural(predicate.inputs.length, 'document'),
    Results: subject.map(({ name, digest }) => (
      <p key={name}>
        <bdi>{name}</bdi> <code>{digest.sha256}</code>
      </p>
    )),
  };
  return (
    <details>
      <summary>What was signed</summary>
      <Facts facts={facts} />
    </details>
  );
}

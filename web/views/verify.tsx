import { useState } from 'preact/hooks';
import type { Verification } from '../../src/core/api/inspection.ts';
import { fullTime, plural } from '../format.ts';
import { Drop } from '../parts/drop.tsx';
import { Icon } from '../parts/icon.tsx';
import { Card, Facts, Page } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, JobLink } from '../parts/values.tsx';
import { messageOf, type Session, useSession } from '../session.ts';

/** `verified` is null if the service gave no verdict. */
type Verdict = { name: string; verified: boolean | null } & Omit<Verification, 'verified'>;
type Digested = { name: string; sha256: string };

export function Verify() {
  const session = useSession();
  const [verdicts, setVerdicts] = useState<Verdict[]>([]);
  const [documents, setDocuments] = useState<Digested[]>([]);

  async function take(files: File[]) {
    for (const file of files) {
      if (/\.pdf$/i.test(file.name)) {
        const digested = { name: file.name, sha256: await sha256Of(file) };
        setDocuments((had) => [digested, ...had]);
      } else {
        const verdict = await verdictOn(session, file);
        setVerdicts((had) => [verdict, ...had]);
      }
    }
  }
  return (
    <Page title="Verify" note="Evidence is checked against this installation’s keys. A PDF never leaves your browser.">
      <div class="stack narrow" aria-live="polite">
        <Drop title="Drop evidence or receipts, and any PDFs to match" endings={['.json', '.pdf']} onFiles={take} />
        {documents.length > 0 && <Matches documents={documents} verdicts={verdicts} />}
        {verdicts.map((verdict, index) => (
          <Finding key={verdicts.length - index} {...verdict} />
        ))}
      </div>
    </Page>
  );
}

async function verdictOn({ post }: Session, file: File): Promise<Verdict> {
  try {
    return { name: file.name, ...(await post<Verification>('verifications', { evidence: await textOf(file) })) };
  } catch (error) {
    return {
      name: file.name,
      verified: null,
      reason: messageOf(error),
      statement: null,
      withdrawn: false,
      supersededBy: null,
    };
  }
}

/** PowerShell's `>` writes UTF-16. */
async function textOf(file: File): Promise<string> {
  const content = new Uint8Array(await file.arrayBuffer());
  return new TextDecoder(content[0] === 0xff ? 'utf-16le' : content[0] === 0xfe ? 'utf-16be' : 'utf-8').decode(content);
}

async function sha256Of(file: File): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await file.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

function headingOf({ verified, withdrawn, supersededBy }: Verdict) {
  if (verified === null) return ['unknown', 'Not checked'] as const;
  if (!verified) return ['bad', 'Not verified'] as const;
  if (withdrawn) return ['bad', 'Verified, but withdrawn'] as const;
  return supersededBy ? (['bad', 'Verified, but superseded'] as const) : (['good', 'Verified'] as const);
}

function Finding(verdict: Verdict) {
  const { name, reason, statement, supersededBy } = verdict;
  const { tenant } = useSession();
  const [tone, title] = headingOf(verdict);
  const jobOf = (id: string) => (statement?.predicate.tenant === tenant ? <JobLink id={id} /> : id);
  const facts = statement && {
    Job: jobOf(statement.predicate.jobId),
    'Superseded by': supersededBy && jobOf(supersededBy),
    Signed: fullTime(statement.predicate.time),
    'Key id': <code>{statement.predicate.keyId}</code>,
    Inputs: plural(statement.predicate.inputs.length, 'document'),
    Results: statement.subject.map(({ name, digest }) => (
      <p key={name}>
        <bdi>{name}</bdi> <code>{digest.sha256}</code>
      </p>
    )),
  };
  const good = statement ? 'Its signature is good.' : 'Its events are in the log. Nothing was signed for this job.';
  return (
    <article class="card">
      <div class={`verdict ${tone}`}>
        <span class="lamp">
          <Icon name={tone} />
        </span>
        <div>
          <h2>
            {title}: <bdi>{name}</bdi>
          </h2>
          <p>{reason ?? good}</p>
        </div>
      </div>
      {facts && <Facts facts={facts} />}
    </article>
  );
}

function Matches({ documents, verdicts }: { documents: Digested[]; verdicts: Verdict[] }) {
  function matchOf({ sha256 }: Digested) {
    const isIt = ({ digest }: { digest: { sha256: string } }) => digest.sha256 === sha256;
    const asResult = verdicts.find(({ statement }) => statement?.subject.some(isIt));
    const found = asResult ?? verdicts.find(({ statement }) => statement?.predicate.inputs.some(isIt));
    if (verdicts.length === 0) return <span class="muted">Drop its evidence too.</span>;
    return (
      <>
        <Badge state={found ? 'matches' : 'no match'} tone={found ? 'good' : 'bad'} />
        <small>
          {found ? `${asResult ? 'A result' : 'An input'} in ${found.name}` : 'No verified evidence names it'}
        </small>
      </>
    );
  }
  return (
    <Card title="PDFs">
      <Table rows={documents} columns={{ File: ({ name }) => name, Evidence: matchOf }} />
    </Card>
  );
}

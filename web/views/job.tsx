import { path } from '../../src/client/connection.ts';
import type { Timeline } from '../../src/core/api/inspection.ts';
import { bytes, fullTime, plural, shortId, words } from '../format.ts';
import { useLive } from '../live.ts';
import { Download, Remedies } from '../parts/actions.tsx';
import { Card, Facts, Loaded, Page } from '../parts/layout.tsx';
import { Badge, hasEnded, JobLink, nameOf, TimeLeft } from '../parts/values.tsx';
import type { Place } from '../place.ts';
import { useSession } from '../session.ts';
import { Deliveries, Keeping } from './aftermath.tsx';
import { Attempts, Events } from './timeline.tsx';

type Of = { job: Timeline };

export function JobView({ id }: Place) {
  const live = useLive<Timeline>(`jobs/${id}/timeline`);
  const { value } = live;
  const note = value && (
    <>
      <Badge state={value.state} /> <bdi>{nameOf(value)}</bdi>
    </>
  );
  const actions = value && (
    <>
      <Remedies job={value} />
      <Download route={`jobs/${id}/receipt`} name={`${id}.receipt.json`} label="Receipt" />
      <Download route={`jobs/${id}/certificate`} name={`${id}.certificate.pdf`} label="Certificate" />
    </>
  );
  return (
    <Page title={`Job ${shortId(id)}`} note={note} actions={actions}>
      <Loaded live={live}>
        {(job) => (
          <>
            {job.errorClass && (
              <p class={`notice ${job.state === 'rejected' ? 'bad' : 'warn'}`}>
                <strong>{words(job.errorClass)}.</strong> <bdi>{job.reason}</bdi>
              </p>
            )}
            {job.withdrawnAt && (
              <p class="notice warn">
                <strong>Withdrawn on {fullTime(job.withdrawnAt)}.</strong> <bdi>{job.withdrawalReason}</bdi>
              </p>
            )}
            <div class="columns">
              <div class="stack">
                <Events job={job} />
                <Attempts job={job} />
                <Deliveries job={job} />
              </div>
              <div class="stack">
                <Particulars job={job} />
                <Signature job={job} />
                <Keeping job={job} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Particulars({ job }: Of) {
  const facts = {
    Id: <code>{job.id}</code>,
    Kind: words(job.kind),
    Reference: job.reference,
    Accepted: fullTime(job.acceptedAt),
    Deadline: fullTime(job.deadline),
    'Time left': !hasEnded(job) && <TimeLeft job={job} />,
    Documents: job.documents.map(({ id }) => id).join(', '),
    'Input SHA-256': job.inputSha256 && <code>{job.inputSha256}</code>,
    Resubmits: job.previousJobId && <JobLink id={job.previousJobId} />,
    Supersedes: job.supersedes && <JobLink id={job.supersedes} />,
    'Superseded by': job.supersededBy && <JobLink id={job.supersededBy} />,
    'Required recipients': job.reached !== null && (job.reached ? 'All reached' : 'Not all reached'),
  };
  return (
    <Card title="Details">
      <Facts facts={facts} />
    </Card>
  );
}

function Signature({ job }: Of) {
  const { may } = useSession();
  const { id, signaturePresent, signerCalls, documentSignerCalls } = job;
  const facts = {
    Status: <Badge state={signaturePresent ? 'present' : 'none'} tone={signaturePresent ? 'good' : 'quiet'} />,
    'Signer calls': `${signerCalls.length} for evidence, ${documentSignerCalls.length} for PDFs`,
    'Key id': job.keyId && <code>{job.keyId}</code>,
    'Result SHA-256': job.resultSha256 && <code>{job.resultSha256}</code>,
    'Signed PDFs': job.artifacts
      .map(({ name, pages, size }) => `${name} (${plural(pages, 'page')}, ${bytes(size)})`)
      .join(', '),
    Warnings: job.warnings.join(' '),
  };
  const offered = may('submit') ? job.artifacts : [];
  return (
    <Card title="Signature">
      <Facts facts={facts} />
      {signaturePresent && (
        <footer class="actions">
          <Download route={`jobs/${id}/evidence`} name={`${id}.evidence.json`} label="Evidence" />
          {offered.map(({ name }) => (
            <Download key={name} route={path`jobs/${id}/artifacts/${name}`} name={name} label={name} />
          ))}
        </footer>
      )}
    </Card>
  );
}

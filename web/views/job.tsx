import { path } from '../../src/client/connection.ts';
import type { Timeline } from '../../src/core/api/inspection.ts';
import type { Grant } from '../../src/core/api/resources.ts';
import { bytes, fullTime, plural, shortId, words } from '../format.ts';
import { useAction, useLive, useNow } from '../live.ts';
import { Download, Remedies } from '../parts/actions.tsx';
import { Card, Facts, Failure, Loaded, Page } from '../parts/layout.tsx';
import { Badge, hasEnded, JobLink, nameOf, TimeLeft } from '../parts/values.tsx';
import type { Place } from '../place.ts';
import { useSession } from '../session.ts';
import { Deliveries, isReachedSince, isUnreached, Keeping, Outcome } from './aftermath.tsx';
import { NewGrant } from './grant.tsx';
import { Attempts, Events } from './timeline.tsx';

type Of = { job: Timeline };

export function JobView({ id }: Place) {
  const live = useLive<Timeline>(`jobs/${id}/timeline`);
  const { value } = live;
  const action = useAction();
  const note = value && (
    <>
      <Outcome job={value} /> <bdi>{nameOf(value)}</bdi>
    </>
  );
  const actions = value && (
    <>
      <Remedies job={value} action={action} />
      <Download route={`jobs/${id}/receipt`} name={`${id}.receipt.json`} label="Receipt" />
      <Download route={`jobs/${id}/certificate`} name={`${id}.certificate.pdf`} label="Certificate" />
    </>
  );
  return (
    <Page title={`Job ${shortId(id)}`} note={note} actions={actions}>
      <Failure>{action.error}</Failure>
      <Loaded live={live}>
        {(job) => (
          <>
            {isReachedSince(job) && (
              <p class="notice good">
                <strong>All required recipients have been reached since.</strong> The job keeps its first outcome.
              </p>
            )}
            {job.errorClass && !isReachedSince(job) && (
              <p class={`notice ${job.state === 'rejected' ? 'bad' : 'warn'}`}>
                <strong>{words(job.errorClass)}.</strong> <bdi>{job.reason}</bdi>
              </p>
            )}
            {isUnreached(job) && (
              <p class="notice bad">
                <strong>A required recipient was not reached.</strong> The deliveries below say who, and why.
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
  return (
    <Card title="Signature">
      <Facts facts={facts} />
      {signaturePresent && (
        <footer class="actions">
          <Download route={`jobs/${id}/evidence`} name={`${id}.evidence.json`} label="Evidence" />
          {may('submit') ? <Artifacts job={job} /> : <GrantedArtifacts job={job} />}
          {may('administer') && job.artifacts.length > 0 && <NewGrant jobId={id} />}
        </footer>
      )}
    </Card>
  );
}

function Artifacts({ job: { id, artifacts } }: Of) {
  return (
    <>
      {artifacts.map(({ name }) => (
        <Download key={name} route={path`jobs/${id}/artifacts/${name}`} name={name} label={name} />
      ))}
    </>
  );
}

/** An operator or an auditor reads documents only while a grant lasts. */
function GrantedArtifacts({ job }: Of) {
  const me = useSession();
  const grants = useLive<{ grants: Grant[] }>(`jobs/${job.id}/grants`, 5).value?.grants ?? [];
  const now = useNow();
  const isGranted = grants.some(({ tokenId, expiresAt }) => tokenId === me.id && Date.parse(expiresAt) > now);
  return isGranted ? <Artifacts job={job} /> : null;
}

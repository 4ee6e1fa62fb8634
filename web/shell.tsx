import type { ComponentType } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Icon, type IconName } from './parts/icon.tsx';
import { Empty, Page } from './parts/layout.tsx';
import { ThemeSwitch } from './parts/theme.tsx';
import { UploadNotice } from './parts/upload.tsx';
import { type Place, usePlace } from './place.ts';
import { type Right, useSession } from './session.ts';
import { Administration } from './views/administration/administration.tsx';
import { BatchView } from './views/batch.tsx';
import { Batches } from './views/batches.tsx';
import { JobView } from './views/job.tsx';
import { Jobs } from './views/jobs.tsx';
import { Overview } from './views/overview.tsx';
import { Queue } from './views/queue.tsx';
import { Retention } from './views/retention.tsx';
import { Seal } from './views/seal.tsx';
import { Send } from './views/send/send.tsx';
import { Subjects } from './views/subject.tsx';
import { Templates } from './views/templates/templates.tsx';
import { Verify } from './views/verify.tsx';

interface Section {
  name: IconName;
  title: string;
  right: Right;
  All: ComponentType<Place>;
  One?: ComponentType<Place>;
}

const SECTIONS: Section[] = [
  { name: 'overview', title: 'Overview', right: 'read', All: Overview },
  { name: 'jobs', title: 'Jobs', right: 'read', All: Jobs, One: JobView },
  { name: 'batches', title: 'Batches', right: 'read', All: Batches, One: BatchView },
  { name: 'subjects', title: 'People and contracts', right: 'read', All: Subjects },
  { name: 'queue', title: 'Operator queue', right: 'oversee', All: Queue },
  { name: 'templates', title: 'Templates', right: 'read', All: Templates },
  { name: 'retention', title: 'Retention', right: 'oversee', All: Retention },
  { name: 'send', title: 'Send', right: 'submit', All: Send },
  { name: 'seal', title: 'Seal', right: 'submit', All: Seal },
  { name: 'verify', title: 'Verify', right: 'read', All: Verify },
  { name: 'administration', title: 'Administration', right: 'administer', All: Administration },
];

export function Shell({ onSignOut }: { onSignOut(): void }) {
  const { tenant, role, may } = useSession();
  const place = usePlace();
  const offered = SECTIONS.filter(({ right }) => may(right));
  const current = place.view ? offered.find(({ name }) => name === place.view) : offered[0];
  const View = (place.id ? current?.One : current?.All) ?? Nowhere;
  const address = `${place.view}/${place.id}`;

  // No page loads, so keyboards and screen readers are led to the new view by hand.
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [address]);

  return (
    <div class="shell">
      <header class="side">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" />
          Chancery
        </a>
        <nav aria-label="Sections">
          {offered.map(({ name, title }) => (
            <a key={name} href={`#/${name}`} aria-current={name === current?.name ? 'page' : undefined}>
              <Icon name={name} />
              {title}
            </a>
          ))}
        </nav>
        <div class="account">
          <p>
            <strong>{tenant}</strong>
            <small>{role}</small>
          </p>
          <a href="docs" target="_blank" rel="noreferrer" title="The API’s reference">
            API
          </a>
          <ThemeSwitch />
          <button type="button" class="plain" aria-label="Sign out" title="Sign out" onClick={onSignOut}>
            <Icon name="leave" />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <UploadNotice />
        <View key={address} {...place} />
      </main>
    </div>
  );
}

function Nowhere() {
  return (
    <Page title="No such page">
      <Empty icon="search" title="There is nothing here for your role">
        <a href="#/">Go to the first page</a>
      </Empty>
    </Page>
  );
}

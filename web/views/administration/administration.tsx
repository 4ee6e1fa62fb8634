import { Page } from '../../parts/layout.tsx';
import { Tokens } from './tokens.tsx';
import { Webhooks } from './webhooks.tsx';

export function Administration() {
  return (
    <Page title="Administration" note="Who may call this service, and whom it tells of each outcome.">
      <Tokens />
      <Webhooks />
    </Page>
  );
}

import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Live } from '../live.ts';
import { Icon, type IconName } from './icon.tsx';

interface Titled {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, note, actions, children }: Titled) {
  useEffect(() => {
    document.title = `${title} · Chancery`;
  }, [title]);
  return (
    <>
      <div class="heading">
        <div>
          <h1>{title}</h1>
          {note && <p>{note}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Card({ title, note, actions, children }: Titled) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <small>{note}</small>}
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children }: Titled & { icon: IconName }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ children }: { children: ComponentChildren }) {
  return children ? (
    <p class="notice bad" role="alert">
      {children}
    </p>
  ) : null;
}

/** Shows an answer once there is one, and says so when it is out of date. */
export function Loaded<Value>({ live, children }: { live: Live<Value>; children(value: Value): ComponentChildren }) {
  const { value, error } = live;
  if (value === undefined && !error) return <div class="loading" role="status" aria-label="Loading" />;
  return (
    <>
      <Failure>{error && value !== undefined ? `${error} This may be out of date.` : error}</Failure>
      {value !== undefined && children(value)}
    </>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

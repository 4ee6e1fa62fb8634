import { useLayoutEffect, useState } from 'preact/hooks';

/** Where the user is: `#/jobs/ID?after=…`. Being in the fragment, it works under any path that a proxy gives. */
export interface Place {
  view: string;
  id: string;
  query: URLSearchParams;
}

export function usePlace(): Place {
  const [, setHash] = useState('');
  useLayoutEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const [, view = '', id = '', query] = /^#\/(\w*)\/?([\w-]*)[^?]*\??(.*)/.exec(location.hash) ?? [];
  return { view, id, query: new URLSearchParams(query) };
}

/** Leaves out what is empty. */
export function withQuery(path: string, query: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

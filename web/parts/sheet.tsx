import { useEffect, useMemo } from 'preact/hooks';
import type { Live } from '../live.ts';
import { Loaded } from './layout.tsx';

/** A PDF that the service is drawing. */
export function Sheet({ live, title }: { live: Live<Blob>; title: string }) {
  return (
    <div class="sheet">
      <Loaded live={live}>{(blob) => <Pdf blob={blob} title={title} />}</Loaded>
    </div>
  );
}

/** Phones draw no PDF within a page, or only its first page, so there is always a link. */
function Pdf({ blob, title }: { blob: Blob; title: string }) {
  const url = useMemo(() => URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return (
    <>
      {navigator.pdfViewerEnabled && <iframe key={url} title={title} src={`${url}#navpanes=0&view=FitH`} />}
      <a class="button" href={url} target="_blank" rel="noreferrer">
        Open this preview
      </a>
    </>
  );
}

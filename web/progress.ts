const listeners = new WeakMap<FormData, (share: number) => void>();

/** `onProgress` will be told what share of `form` has left. */
export function withProgress(form: FormData, onProgress: (share: number) => void): FormData {
  listeners.set(form, onProgress);
  return form;
}

/** `fetch` cannot tell an upload's progress, so a form that has a listener goes by XMLHttpRequest. */
export function fetchWithProgress(url: RequestInfo | URL, options: RequestInit = {}): Promise<Response> {
  const { method = 'GET', headers, body, signal } = options;
  const onProgress = body instanceof FormData && listeners.get(body);
  if (!onProgress) return fetch(url, options);
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, String(url));
    for (const [name, value] of new Headers(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(total && loaded / total);
    request.onload = () => resolve(new Response(request.responseText || null, { status: request.status }));
    request.onerror = () => reject(new TypeError('The upload got no answer.'));
    request.onabort = () => reject(signal?.reason);
    signal?.addEventListener('abort', () => request.abort());
    request.send(body);
  });
}

import { render } from 'preact';
import { App } from './app.tsx';

// A file that misses its target would otherwise replace the page.
for (const name of ['dragover', 'drop']) addEventListener(name, (event) => event.preventDefault());

render(<App />, document.getElementById('app') as HTMLElement);

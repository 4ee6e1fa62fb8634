import { render } from 'preact';
import { App } from './app.tsx';
import { keepFocus } from './focus.ts';

// A file that misses its target would otherwise replace the page.
for (const name of ['dragover', 'drop']) addEventListener(name, (event) => event.preventDefault());

keepFocus();
render(<App />, document.getElementById('app') as HTMLElement);

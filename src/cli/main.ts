#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { messageOf, UsageError } from '../core/errors.ts';
import { program } from './program.ts';
import { STATUS, say } from './terminal.ts';

// Each thread compiles the same code, on the cores that the work needs. Doing that later, with less inlining, is much cheaper.
setFlagsFromString('--max-inlined-bytecode-size-cumulative=100');
// Later releases lack this flag, and V8 would complain of it on standard error.
if (process.version.startsWith('v20.')) setFlagsFromString('--interrupt-budget=500000');
setFlagsFromString('--always-sparkplug');
// No core is free to help a collector, so waking helpers only costs.
setFlagsFromString('--no-parallel-scavenge');

// A reader that has had enough, such as `head`, must not end a run in the middle of its purges.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await program().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? STATUS.ok : STATUS.usage;
  } else {
    say(`chancery: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError ? STATUS.usage : STATUS.failed;
  }
}

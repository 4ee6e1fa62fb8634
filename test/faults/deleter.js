// A process that deletes with the built library, and is killed at one moment: just before or just after a commit.
// Each removal from a layer lies between two such moments.

import { ADAPTERS } from '../../dist/adapters/open.js';
import { open } from '../../dist/index.js';

const { operation, jobId, settings, dieAt } = JSON.parse(process.argv[2]);
const { openStore } = ADAPTERS;
let passed = 0;
let isDeleting = false;

function pass() {
  if (isDeleting && ++passed === dieAt) process.kill(process.pid, 'SIGKILL');
}
ADAPTERS.openStore = async (...given) => {
  const store = await openStore(...given);
  store.watch(pass);
  return { ...store, beforeCommit: (last) => store.beforeCommit((tx) => last(tx).then(pass)) };
};

const chancery = await open({ data: 'data', settings });
isDeleting = true;
await (operation === 'erase' ? chancery.retention.erase(jobId) : chancery.retention.run());
isDeleting = false;
await chancery.close();

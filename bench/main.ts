import { availableParallelism, cpus, loadavg, type } from 'node:os';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { CODEX, type Host, makeHost } from '../tests/support/host.ts';
import './caller.ts';
import type { Group } from './group.ts';
import { acp } from './groups/acp.ts';
import { commands } from './groups/commands.ts';
import { devcontainer } from './groups/devcontainer.ts';
import { devpod } from './groups/devpod.ts';
import { files } from './groups/files.ts';
import { gate } from './groups/gate.ts';
import { gateway, gatewayMemory } from './groups/gateway.ts';
import { git } from './groups/git.ts';
import { install } from './groups/install.ts';
import { kubernetes } from './groups/kubernetes.ts';
import { latency } from './groups/latency.ts';
import { memory } from './groups/memory.ts';
import { monitor } from './groups/monitor.ts';
import { relay } from './groups/relay.ts';
import { remory } from './groups/remory.ts';
import { sdk } from './groups/sdk.ts';
import { search } from './groups/search.ts';
import { service } from './groups/service.ts';
import { ssh } from './groups/ssh.ts';
import { start } from './groups/start.ts';
import { taskCommands } from './groups/task-commands.ts';
import { tasks } from './groups/tasks.ts';
import { tools } from './groups/tools.ts';
import { transcription } from './groups/transcription.ts';
import { worktree } from './groups/worktree.ts';
import { requireDocker } from './needs.ts';
import { endEveryScope, inScope } from './scope.ts';
import { markdownTable, type Row } from './table.ts';

const GROUPS: Record<string, Group> = {
  devcontainer,
  sdk,
  acp,
  worktree,
  tasks,
  'task-commands': taskCommands,
  kubernetes,
  git,
  gateway,
  'gateway-memory': gatewayMemory,
  memory,
  monitor,
  gate,
  devpod,
  ssh,
  relay,
  latency,
  search,
  service,
  install,
  tools,
  files,
  start,
  commands,
  remory,
  transcription,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
const unknown = names.find((name) => !Object.hasOwn(GROUPS, name));
if (unknown !== undefined) {
  console.error(`There is no group "${unknown}". Choose from: ${Object.keys(GROUPS).join(', ')}.`);
  process.exit(2);
}

let isInterrupted = false;
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    isInterrupted = true;
    void endEveryScope().then(() => process.exit(130));
  });
}

await inScope(async () => {
  const shared = makeHost();
  const machine = await describeMachine(shared);
  const rows: Row[] = [];
  for (const [name, group] of Object.entries(GROUPS)) {
    if (!names.includes(name) || isInterrupted) continue;
    console.error(`Measuring ${name}…`);
    try {
      if (group.needsDocker) requireDocker();
      // One cache, so that Codex is compressed once for all the workspaces.
      rows.push(...(await inScope(() => group.measure(makeHost({ XDG_CACHE_HOME: shared.root })))));
    } catch (error) {
      if (isInterrupted) return;
      console.error(`No figures for ${name}. ${messageOf(error)}${error instanceof Failure ? `\n${error.fix}` : ''}`);
      process.exitCode = 1;
    }
  }
  if (rows.length > 0) console.log(`${markdownTable(rows)}\n\n${machine}`);
});

async function describeMachine(host: Host): Promise<string> {
  const codex = (await host.run(CODEX, ['--version'])).stdout.trim();
  const cores = `${availableParallelism()} cores of ${cpus()[0]?.model ?? process.arch}`;
  return `${type()}, ${cores}, load ${loadavg()[0]?.toFixed(1)} at the start; Node ${process.version}; ${codex}.`;
}

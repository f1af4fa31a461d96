import type { FoundContainer } from '../../engines/engines.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { projectKey } from '../../workspace/keys.ts';
import { type Stack, writtenBytesOf } from '../stack.ts';
import { type DevpodRecord, listRecords, readProvider, readUpResult } from './records.ts';
import { type DevpodSettings, devpodSettings } from './settings.ts';
import { idFor, keyOf } from './target.ts';
import { commandLine, type PodTool } from './tools.ts';

const UNSEEN_LOSSES = 'All that it holds, with its copy of the project and a machine that was made for it';

/** DevPod's workspaces, from its files. To ask it for their state would take a second each. */
export async function devpodStacks(tools: PodTool[], found: FoundContainer[]): Promise<Stack[]> {
  const settings = await Promise.all(tools.map((tool) => devpodSettings(tool)));
  return settings.flatMap((one) => listRecords(one).map((record) => stackFrom(one, record, found)));
}

function stackFrom(settings: DevpodSettings, record: DevpodRecord, found: FoundContainer[]): Stack {
  const { id, source, devContainerPath = '' } = record;
  const folder = source?.localFolder;
  const keyIfOurs = projectKey(folder ?? '', devContainerPath);
  const isOurs = folder !== undefined && id === idFor({ folder, key: keyIfOurs });
  const containerId = readUpResult(settings, record)?.dockerContainer;
  const here = found.find(({ container }) => container.id === containerId);
  const provider = readProvider(settings, record.provider?.name);

  async function end(command: 'stop' | 'delete'): Promise<void> {
    const { devpodFor, endDevpod, isDevpodRunning } = await import('./commands.ts');
    const devpod = devpodFor(settings, id, provider);
    // DevPod refuses to stop a workspace that does not run.
    if (command === 'delete' || (await isDevpodRunning(devpod))) await endDevpod(devpod, command);
  }
  async function losses(): Promise<string[]> {
    if (!here) return [UNSEEN_LOSSES];
    const { removing } = await import('../devcontainer/teardown.ts');
    const { stackOf } = await import('../devcontainer/real-mounts.ts');
    return removing.losses({ engine: here.engine, containers: await stackOf(here.engine, here.container) });
  }

  const deletion = commandLine(settings.tool, 'delete', id);
  return {
    key: isOurs ? keyIfOurs : (ifPossible(() => keyOf(settings, record)) ?? `${settings.tool.name}:${id}`),
    name: id,
    runtime: 'devpod',
    folder,
    isOurs,
    state: here?.container.state ?? 'unknown',
    engine: here?.engine,
    containers: here ? [here.container] : [],
    // We start a workspace whoever created it, and so stop it too.
    stop: { losses: async () => [], run: () => end('stop') },
    remove: isOurs ? { losses, run: () => end('delete') } : undefined,
    leftAlone: (action) =>
      action === 'remove' && !isOurs
        ? `codex-devpod did not create ${id}, so it does not delete it. To do that, run \`${deletion}\`.`
        : undefined,
    measure: async () => (here ? writtenBytesOf(here.engine, [here.container]) : 0),
  };
}

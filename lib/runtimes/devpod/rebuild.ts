import { dockerEngine } from '../../engines/docker.ts';
import type { Container } from '../../engines/engine.ts';
import { withProgress } from '../../system/dialog.ts';
import type { Rebuild } from '../../workspace/workspace.ts';
import { lossesOf } from '../devcontainer/losses.ts';
import { refuseIfInUse } from '../devcontainer/replace.ts';
import { up } from './commands.ts';
import { approveStart, type DevpodChoice, prepare } from './open.ts';
import { readProvider, readRecord, readUpResult } from './records.ts';
import { devpodSettings } from './settings.ts';
import { unlessFailure } from './start-approval.ts';

const UNSEEN_LOSSES = 'Every file and package that was added outside its volumes and mounted folders';

export async function planDevpodRebuild(choice: DevpodChoice): Promise<Rebuild> {
  const settings = await devpodSettings(choice.tool);
  const record = readRecord(settings, choice.id);
  if (!record) return { losses: [], run: () => Promise.resolve() };
  const isHere = !readProvider(settings, record.provider?.name).hasRemoteAgent;
  const id = isHere ? readUpResult(settings, record)?.dockerContainer : undefined;
  const container = id === undefined ? undefined : await containerOnDocker(id);
  if (container) await refuseIfInUse(dockerEngine(), [container], choice.id);
  return {
    losses: container ? await lossesOf(dockerEngine(), container) : [UNSEEN_LOSSES],
    async run(options) {
      const opening = await prepare(choice, options);
      const devpod = await approveStart(opening, undefined);
      const title = `Rebuilding the ${choice.tool.title} workspace ${choice.id}`;
      await withProgress(title, (progress) => up(devpod, ['--recreate'], progress));
    },
  };
}

/** Undefined if DevPod uses another engine than ours. */
function containerOnDocker(id: string): Promise<Container | undefined> {
  const inspect = async (): Promise<Container | undefined> => dockerEngine().inspect(id);
  return inspect().catch(unlessFailure);
}

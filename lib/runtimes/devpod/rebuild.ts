import { dockerEngine } from '../../engines/docker.ts';
import { withProgress } from '../../system/dialog.ts';
import type { Rebuild } from '../../workspace/workspace.ts';
import { lossesOf } from '../devcontainer/losses.ts';
import { refuseIfInUse } from '../devcontainer/replace.ts';
import { devpodUp } from './commands.ts';
import { approveDevpodStart, type DevpodChoice, prepareOpening } from './open.ts';
import { readPodRecord, readUpResult } from './records.ts';
import { devpodSettings } from './settings.ts';
import { askDocker } from './start-approval.ts';

const UNSEEN_LOSSES = 'Every file and package that was added outside its volumes and mounted folders';

export async function planDevpodRebuild(choice: DevpodChoice): Promise<Rebuild> {
  const settings = await devpodSettings(choice.tool);
  const record = readPodRecord(settings, choice.id);
  if (!record) return { losses: [], run: () => Promise.resolve() };
  const id = readUpResult(settings, record)?.dockerContainer;
  const container = id === undefined ? undefined : await askDocker((engine) => engine.inspect(id));
  if (container) await refuseIfInUse(dockerEngine(), [container], choice.id);
  return {
    losses: container ? await lossesOf(dockerEngine(), container) : [UNSEEN_LOSSES],
    async run(options) {
      const opening = await prepareOpening(choice, options);
      const devpod = await approveDevpodStart(opening, undefined);
      const title = `Rebuilding the ${choice.tool.title} workspace ${choice.id}`;
      await withProgress(title, (progress) => devpodUp(devpod, ['--recreate'], progress));
    },
  };
}

import { existsSync } from 'node:fs';
import { DEVCONTAINER_ENGINES, survey } from '../engines/engines.ts';
import { isStaleLock, type Sweep } from '../provision/clean.ts';
import { listFolder } from '../system/files.ts';
import { addressOf } from './container.ts';
import { resourceNames } from './engine-command.ts';
import { ourImages } from './image.ts';
import { lockFile } from './lifecycle.ts';
import { modelFolder } from './model-files.ts';
import { tokenFile } from './record.ts';
import { transcriberStatus } from './status.ts';
import { emptyVolume } from './volumes.ts';

const WHAT = 'Whisper models';

/** Removes the models that we downloaded or copied, from the host and from each engine's volume. */
export async function cleanModels(sweep: Sweep): Promise<void> {
  const lock = `${lockFile()}.lock`;
  if ((await transcriberStatus()).state !== 'stopped' || (existsSync(lock) && !isStaleLock(lock))) {
    sweep.kept.push(`${WHAT}: the transcriber is running`);
    return;
  }
  sweep.discard(WHAT, listFolder(modelFolder()));
  // Without a token nothing was ever transcribed, so no engine needs to be asked.
  if (!existsSync(tokenFile())) return;
  const { container } = resourceNames();
  const { ready } = await survey(
    Object.values(DEVCONTAINER_ENGINES),
    (engine) => engine.inspect(container),
    () => false,
  );
  for (const at of ready.map(({ engine }) => addressOf(engine))) {
    const [image] = await ourImages(at);
    const bytes = image ? await emptyVolume(at, image, sweep.isDryRun) : 0;
    if (bytes > 0) sweep.count(WHAT, bytes);
  }
}

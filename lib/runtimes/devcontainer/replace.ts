import { setTimeout as sleep } from 'node:timers/promises';
import type { Container, Engine } from '../../engines/engine.ts';
import { assumesYes, canAsk, confirm, note, warn, withProgress } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { recordNotice } from '../../workspace/notices.ts';
import { engineOutput, isInUse } from './container-report.ts';

const SAVE_LIMIT_MS = 60 * 60_000;

interface Occasion {
  name: string;
  /** Worded to follow the container's name. */
  reason: string;
  /** The user asked for the other mounts, so the container cannot be used as it is. */
  isRequired: boolean;
}

/** A stopped container may be replaced, and one in use never. An idle one may run a server, so the user decides. */
export async function mayReplace(engine: Engine, container: Container, occasion: Occasion): Promise<boolean> {
  const { name, reason, isRequired } = occasion;
  if (container.state !== 'running') return true;
  const fact = `The container of ${name} ${reason}.`;
  const isUsed = await isInUse(engine, container.id);
  if (!isUsed && assumesYes()) return true;
  if (!isUsed && canAsk()) {
    note(`${fact} Replacing it ends what runs in it. Its files are kept in an image.`);
    if (await confirm('Replace it now?')) return true;
  }
  const fix = `It is replaced at the first start after \`${engine.name} stop ${container.id.slice(0, 12)}\`.`;
  if (isRequired) throw new Failure('in-use', `${fact} It is ${isUsed ? 'in use' : 'running'}.`, { fix });
  warn(`${fact} ${fix}`);
  return false;
}

/** Stops containers and keeps each one's files as an image. Then it removes the first, though not its volumes. */
export async function retire(engine: Engine, containers: Container[], name: string): Promise<void> {
  const images = containers.map(({ id }) => `codex-devpod-replaced:${id.slice(0, 12)}`);
  await withProgress(`Replacing the container of ${name}`, async () => {
    for (const [index, { id }] of containers.entries()) {
      await engine.stop(id);
      await engineOutput(engine, ['commit', id, images[index] ?? ''], SAVE_LIMIT_MS);
    }
  });
  recordNotice(
    [
      `The container of ${name} was replaced. What it held outside the project and its volumes is kept:`,
      ...images.map((image) => `  ${engine.name} run --rm -it --entrypoint sh ${image}`),
      `\`${engine.name} rmi ${images.join(' ')}\` frees that space.`,
    ].join('\n'),
  );
  await engineOutput(engine, ['rm', containers[0]?.id ?? '']);
}

/** Stops containers. Then it removes the first, though not its volumes. */
export async function discard(engine: Engine, containers: Container[], name: string): Promise<void> {
  const [first] = containers;
  if (!first) return;
  await refuseIfInUse(engine, containers, name);
  note(`Removing the old container of ${name}`);
  await Promise.all(containers.map(({ id }) => engine.stop(id)));
  // One that was started with --rm goes by itself, and holds its name until it has.
  for (let looks = 0; looks < 100 && (await engine.inspect(first.id))?.state === 'removing'; looks++) await sleep(200);
  if (await engine.inspect(first.id)) await engineOutput(engine, ['rm', '--force', first.id]);
}

/** The commands of a session that has just ended get a moment to follow it. */
export async function refuseIfInUse(engine: Engine, containers: Container[], name: string): Promise<void> {
  const isAnyInUse = async (): Promise<boolean> =>
    (await Promise.all(containers.map(({ id }) => isInUse(engine, id)))).includes(true);
  for (let looks = 1; await isAnyInUse(); looks++) {
    if (looks === 10) {
      throw new Failure('in-use', `The container of ${name} is in use by a session, a shell or an editor.`, {
        fix: `Close them, or end them with \`${engine.name} stop ${containers[0]?.id.slice(0, 12)}\`. Then try again.`,
      });
    }
    await sleep(200);
  }
}

import { engineOutput } from '../../engines/engine-command.ts';
import type { Container, Engine } from '../../engines/engine.ts';
import { isAnyInUse } from '../../engines/in-use.ts';
import { assumesYes, canAsk, confirm, note, warn, withProgress } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { poll } from '../../system/poll.ts';
import { recordNotice } from '../../workspace/notices.ts';

const SAVE_LIMIT_MS = 60 * 60_000;

interface Replacement {
  name: string;
  /** Why the container should be replaced, worded to follow its name. */
  reason: string;
  /** The user asked for the other mounts, so the container cannot be used as it is. */
  isRequired: boolean;
}

/** A stopped container may be replaced, and one in use never. An idle one may run a server, so the user decides. */
export async function mayReplace(engine: Engine, container: Container, replacement: Replacement): Promise<boolean> {
  const { name, reason, isRequired } = replacement;
  if (container.state !== 'running') return true;
  const fact = `The container of ${name} ${reason}.`;
  const isUsed = await engine.isInUse(container.id);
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

/** Stops the containers, keeps each one's files as an image, and removes the first, though not its volumes. */
export async function saveAndRemove(engine: Engine, containers: Container[], name: string): Promise<void> {
  const images = containers.map(({ id }) => `codex-devpod-replaced:${id.slice(0, 12)}`);
  await withProgress(`Replacing the container of ${name}`, async () => {
    for (const [index, { id }] of containers.entries()) {
      await engine.stop(id);
      await engineOutput(engine.name, ['commit', id, images[index] ?? ''], { timeoutMs: SAVE_LIMIT_MS });
    }
  });
  recordNotice(
    [
      `The container of ${name} was replaced. What it held outside the project and its volumes is kept:`,
      ...images.map((image) => `  ${engine.name} run --rm -it --entrypoint sh ${image}`),
      `\`${engine.name} rmi ${images.join(' ')}\` frees that space.`,
    ].join('\n'),
  );
  await engineOutput(engine.name, ['rm', containers[0]?.id ?? '']);
}

/** Stops the containers and removes the first, though not its volumes. */
export async function removeUnsaved(engine: Engine, containers: Container[], name: string): Promise<void> {
  const [first] = containers;
  if (!first) return;
  await refuseIfInUse(engine, containers, name);
  note(`Removing the old container of ${name}`);
  await Promise.all(containers.map(({ id }) => engine.stop(id)));
  // A container that was started with --rm removes itself, and holds its name until then.
  await poll(async () => (await engine.inspect(first.id))?.state !== 'removing', { limitMs: 20_000 });
  if (await engine.inspect(first.id)) await engineOutput(engine.name, ['rm', '--force', first.id]);
}

export async function refuseIfInUse(engine: Engine, containers: Container[], name: string): Promise<void> {
  const areIdle = async (): Promise<boolean> => !(await isAnyInUse(engine, containers));
  // A shell or an editor that has just been closed gets a moment to end too.
  if (await poll(areIdle, { limitMs: 2000 })) return;
  throw new Failure('in-use', `The container of ${name} is in use by a session, a shell or an editor.`, {
    fix: 'Close them, or end them with `codex-devpod stop`. Then try again.',
  });
}

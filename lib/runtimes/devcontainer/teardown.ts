import { engineOutput } from '../../engines/engine-command.ts';
import { COMPOSE_PROJECT, COMPOSE_SERVICE, type Container, type Engine, isStopped } from '../../engines/engine.ts';
import { listOfProject } from '../../engines/volumes.ts';
import { note } from '../../system/dialog.ts';
import { shown } from '../../system/printable.ts';
import { heldIn } from './losses.ts';
import { recordMade } from './made.ts';
import { withStartLock } from './start-lock.ts';

/** The containers that we made for one devcontainer. */
interface Parts {
  key: string;
  name: string;
  engine: Engine;
  containers: Container[];
}

export const stopping = {
  /** A container that was started with --rm is removed when it stops. */
  async losses({ engine, containers }: Parts): Promise<string[]> {
    const reports = await Promise.all(containers.map(({ id }) => engine.report(id)));
    return lossesIn(
      engine,
      containers.filter((_, index) => reports[index]?.HostConfig.AutoRemove),
    );
  },
  run: (parts: Parts): Promise<void> => withStartLock(parts, async () => stopAll(parts.engine, await unshared(parts))),
};

export const removing = {
  losses: ({ engine, containers }: Pick<Parts, 'engine' | 'containers'>): Promise<string[]> =>
    lossesIn(engine, containers),
  run: (parts: Parts): Promise<void> =>
    withStartLock(parts, async () => {
      const { engine, key } = parts;
      const containers = await unshared(parts);
      // Only a container tells which images were built for it, and `clean` needs to know.
      await recordMade(engine, key, containers);
      await stopAll(engine, containers);
      for (const { id } of containers) {
        // A container that was started with --rm is removing itself.
        if (((await engine.inspect(id))?.state ?? 'removing') !== 'removing') await engine.remove(id);
      }
      await removeNetworks(engine, containers[0]?.labels[COMPOSE_PROJECT]);
    }),
};

/** The containers as they are now. Services stay while another devcontainer of their Compose project runs. */
async function unshared({ engine, containers }: Parts): Promise<Container[]> {
  const present = await engine.list();
  const own = containers.flatMap(({ id }) => present.find((one) => one.id === id) ?? []);
  const project = containers[0]?.labels[COMPOSE_PROJECT];
  const isSibling = (one: Container): boolean =>
    one.labels[COMPOSE_PROJECT] === project && 'devcontainer.local_folder' in one.labels && !own.includes(one);
  if (project === undefined || !present.some((one) => isSibling(one) && !isStopped(one))) return own;
  if (own.length > 1) note(`The services of ${project} are left as they are, since another devcontainer uses them.`);
  return own.filter(({ id }) => id === containers[0]?.id);
}

/** The workspace stops before the services that it may need. */
async function stopAll(engine: Engine, containers: Container[]): Promise<void> {
  const [first, ...others] = containers.filter((container) => !isStopped(container));
  if (first) await engine.stop(first.id);
  await Promise.all(others.map(({ id }) => engine.stop(id)));
}

async function lossesIn(engine: Engine, containers: Container[]): Promise<string[]> {
  const linesOf = async (container: Container): Promise<string[]> => {
    const service = container.labels[COMPOSE_SERVICE];
    return (await heldIn(engine, container)).map((line) => (service ? `${shown(service)}: ${line}` : line));
  };
  return (await Promise.all(containers.map(linesOf))).flat();
}

/** An engine has addresses for only about 30 networks, so a project's must not outlast it. */
async function removeNetworks(engine: Engine, project: string | undefined): Promise<void> {
  if (project === undefined || (await engine.list(`${COMPOSE_PROJECT}=${project}`)).length > 0) return;
  for (const name of await listOfProject(engine, 'network', project)) {
    // The engine refuses a network that some other container has joined.
    await engineOutput(engine.name, ['network', 'rm', name]).catch(() => undefined);
  }
}

import { canAsk, confirm, note } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import type { Approval } from '../../workspace/approvals.ts';
import type { Place } from '../../workspace/copy.ts';
import { folderKey, recall, remember } from '../../workspace/memory.ts';
import type { Project } from '../devcontainer/project.ts';
import { wayOutOf } from '../devcontainer/seal.ts';
import { ONLY_DOCKER } from '../gate-site.ts';
import { atPlace, type EnginePlace } from './engine/reach.ts';
import { approveForTasks } from './engine/recipe.ts';

interface Wish {
  folder: string;
  /** Undefined if the folder has no devcontainer. */
  project: Project | undefined;
  /** The user's `--network`. */
  network: string | undefined;
}

/** Asks now all that the start of a task would ask, since nobody is there then. */
export async function agreeOnPlace(
  place: Place,
  { folder, project, network }: Wish,
): Promise<{ place: Place; isGated: boolean }> {
  const wantsGate = (network ?? 'gate') === 'gate';
  const obstacle = await approveAndFindObstacle(place, project, wantsGate);
  if (!wantsGate) return { place, isGated: false };
  if (obstacle === undefined) return { place, isGated: true };

  const problem = `The network gate cannot hold a task on ${place.name}: ${obstacle}.`;
  if (network === 'gate')
    throw new Failure('unsupported', problem, {
      fix: 'Choose another place, or leave out --network gate, --allow-host and --credential.',
    });
  const agreed = { place: place.kind === 'account' ? { ...place, mayLackSandbox: true } : place, isGated: false };
  const { openPlaces = [] } = recall(folderKey(folder));
  if (openPlaces.includes(problem)) return agreed;
  if (canAsk())
    note(
      `${problem}\nIts commands could reach ${place.kind === 'account' ? 'the files and ' : ''}the whole network of that machine.`,
    );
  if (!canAsk() || !(await confirm('Run tasks of this project there all the same, now and from now on?')))
    throw new Failure('not-approved', problem, { fix: 'To run it there without the gate, add --network default.' });
  remember(folderKey(folder), { openPlaces: [...openPlaces, problem] });
  return agreed;
}

async function approveAndFindObstacle(
  place: Place,
  project: Project | undefined,
  wantsGate: boolean,
): Promise<string | undefined> {
  if (place.kind === 'cluster') return (await import('../kubernetes/place.ts')).examinePlace(place, project, wantsGate);
  if (place.kind === 'engine') return onEngine(place, project);
  if (place.kind === 'account') return 'it would run in your account there, and in no container';
  if (!project)
    throw usageFailure('A task on DevPod needs a devcontainer.json.', 'Add one, such as {"image": "node"}.');
  await (await import('./devpod.ts')).approveOnDevpod(project, { mayStart: true });
  return "DevPod makes its container, and keeps that container's network";
}

function onEngine(place: EnginePlace, project: Project | undefined): Promise<string | undefined> {
  return atPlace(place, async (engine) => {
    const powers: Approval[] = [];
    const hasResolver = project?.config.dockerComposeFile !== undefined;
    const ofEngine = engine.networks ? await engine.networks.obstacle(hasResolver) : ONLY_DOCKER;
    if (project) await approveForTasks(engine, project, { mayStart: true }, (power) => void powers.push(power));
    const options = powers.flatMap((power) => (power.kind === 'run-option' ? power.option : []));
    const values = (name: string): string[] =>
      options.flatMap((option) => (option.startsWith(`${name}=`) ? option.slice(name.length + 1) : []));
    const HostConfig = {
      Privileged: options.includes('--privileged'),
      CapAdd: values('--cap-add'),
      CapDrop: [],
      NetworkMode: values('--network')[0] ?? '',
      PidMode: values('--pid')[0] ?? '',
    };
    return ofEngine ?? wayOutOf({ name: 'its container', binds: [] }, { HostConfig }, []);
  });
}

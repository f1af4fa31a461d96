import { statSync } from 'node:fs';
import { dockerEngine } from '../../engines/docker.ts';
import type { Container, Engine } from '../../engines/engine.ts';
import { Failure, hasCode } from '../../system/errors.ts';
import type { Approval } from '../../workspace/approvals.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { approve, approveProject } from '../devcontainer/approval.ts';
import { type Project, projectName } from '../devcontainer/project.ts';
import { realMountPowers, stackOf } from '../devcontainer/real-mounts.ts';
import type { PodProvider, UpResult } from './records.ts';

/** What DevPod is about to start. */
export interface Start {
  project: Project;
  provider: PodProvider;
  /** Undefined if the container is certain to be a new one. */
  known: UpResult | undefined;
  /** An image that DevPod was told to use in place of the project's. */
  otherImage: string | undefined;
}

/** Gets approval for all that `up` would do, including what the image and the Features add. Gives the variables. */
export async function approveUp(start: Start, options: OpenOptions): Promise<Record<string, string>> {
  const { project, known } = start;
  if (!known || !(await approveRestart(start, options))) return approveCreation(start, options);
  return approveProject(project, options, 'start', { settings: [known.privileges] });
}

/**
 * Before DevPod restarts a container on this machine's Docker, its real mounts must be those that were approved.
 * False if DevPod may make another container than the one we know.
 */
export async function approveRestart({ project, known }: Start, options: OpenOptions): Promise<boolean> {
  if (!known) return false;
  const id = known.dockerContainer;
  const stack = id === undefined ? undefined : await askDocker((engine) => stackWith(engine, id));
  if (!stack) return statSync(project.configFile).mtimeMs <= known.savedAtMs;
  if (stack.length === 0) return false;
  if (stack[0]?.state === 'running') return true;
  const needs = { variables: [], powers: realMountPowers(stack, project.folder) };
  await approve({ ...project, name: projectName(project) }, options, 'start', () => needs);
  return true;
}

async function approveCreation(start: Start, options: OpenOptions): Promise<Record<string, string>> {
  const { project, provider, otherImage } = start;
  const mayUseOurDocker = !provider.hasRemoteAgent && !provider.buildsInside && !otherImage;
  if (mayUseOurDocker && (await askDocker((engine) => engine.list('dev.containers.id')))) {
    const { approveDevcontainerStart } = await import('../devcontainer/start-approval.ts');
    try {
      return await approveDevcontainerStart(dockerEngine(), project, undefined, options, {});
    } catch (error) {
      // DevPod may be able to reach an image that this engine cannot.
      if (!hasCode(error, 'start-failed')) throw error;
    }
  }
  return approveProject(project, options, 'start', { powers: uncheckedPowers(start) });
}

export function uncheckedPowers({
  project: { config },
  otherImage,
}: Pick<Start, 'project' | 'otherImage'>): Approval[] {
  const image = otherImage ?? config.image;
  const features = Object.keys(config.features ?? {}).map((name): Approval => ({ kind: 'unchecked-feature', name }));
  return [image ? { kind: 'unchecked-image', name: image } : { kind: 'unchecked-build' }, ...features];
}

/** The container with the rest of its Compose project. Empty if the container is gone. */
async function stackWith(engine: Engine, id: string): Promise<Container[]> {
  const container = await engine.inspect(id);
  return container ? stackOf(engine, container) : [];
}

/** Undefined if this machine's Docker fails. DevPod may use another engine, and says so itself if that is down. */
export async function askDocker<Answer>(ask: (engine: Engine) => Promise<Answer>): Promise<Answer | undefined> {
  try {
    return await ask(dockerEngine());
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

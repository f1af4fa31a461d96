import { COMPOSE_SERVICE, type Container, type Engine, isStopped } from '../../engines/engine.ts';
import { findCheckout } from '../../git/checkout.ts';
import { note, warn } from '../../system/dialog.ts';
import { adviceOf } from '../../system/errors.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { type Project, projectName } from './project.ts';
import { realMountPowers, stackOf } from './real-mounts.ts';

interface Stack {
  engine: Engine;
  project: Project;
  /** The running container that Codex works in. */
  container: Container;
  services: string[];
}

/** Starts the `services` that are stopped. The workspace is usable without them, so a failure is a warning. */
export async function startStoppedServices(
  { engine, project, container, services }: Stack,
  options: OpenOptions,
): Promise<void> {
  const name = projectName(project);
  const stack = (await stackOf(engine, container)).filter(
    ({ labels }) => labels['com.docker.compose.oneoff'] !== 'True',
  );
  const missing = services.filter((service) => !stack.some(({ labels }) => labels[COMPOSE_SERVICE] === service));
  if (missing.length > 0)
    warn(`${name} has no container for the service ${missing.join(', ')}. \`codex-devpod rebuild\` makes it.`);
  const stopped = [];
  // Oldest first, which is the order in which Compose made them.
  for (const one of stack.toReversed()) {
    const isDown = services.includes(one.labels[COMPOSE_SERVICE] ?? '') && isStopped(one);
    if (isDown && !(one.state === 'exited' && (await isFinishedJob(engine, one)))) stopped.push(one);
  }
  if (stopped.length === 0) return;
  const names = [...new Set(stopped.map(({ labels }) => labels[COMPOSE_SERVICE]))].join(', ');
  try {
    const { approveDevcontainerStart } = await import('./start-approval.ts');
    const powers = realMountPowers([container, ...stopped], project.folder, findCheckout(project.folder));
    await approveDevcontainerStart(engine, project, container, options, { powers });
    note(`Starting the stopped service ${names} of ${name}`);
    for (const { id } of stopped) await engine.start(id);
  } catch (error) {
    warn(`The service ${names} of ${name} is stopped, and was not started. ${adviceOf(error)}`);
  }
}

/** Whether a service is a one-off job, such as a migration, that has succeeded and must not run again at each attach. */
async function isFinishedJob(engine: Engine, { id }: Container): Promise<boolean> {
  const { State, Config, HostConfig } = await engine.report(id);
  const restarts = ['always', 'unless-stopped'].includes(HostConfig.RestartPolicy?.Name ?? '');
  return (
    State.ExitCode === 0 && !restarts && !Config.Healthcheck && Object.keys(Config.ExposedPorts ?? {}).length === 0
  );
}

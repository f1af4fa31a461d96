import type { Engine } from '../../engines/engine.ts';
import { EngineApi } from '../../link/engine-api.ts';
import { dockerEndpoint } from '../../link/engine-endpoint.ts';
import { Failure } from '../../system/errors.ts';
import { findOnPath, run } from '../../system/processes.ts';

/** What Docker and Podman say of a container, beyond what every engine does. */
export interface ContainerReport {
  Created: string;
  State: { StartedAt: string; ExitCode: number };
  Config: { ExposedPorts?: object | null; Healthcheck?: object | null };
  HostConfig: { RestartPolicy?: { Name?: string } };
  Mounts: { Type: string; Name?: string; Destination: string }[] | null;
}

export async function reportOf(engine: Engine, id: string): Promise<ContainerReport> {
  if (engine.name !== 'docker')
    return (JSON.parse(await engineOutput(engine, ['container', 'inspect', id])) as [ContainerReport])[0];
  // Starting the `docker` command would slow a warm start.
  const api = new EngineApi(dockerEndpoint());
  return api.call<ContainerReport>('GET', `/containers/${id}/json`).finally(() => api.closeIdle());
}

/** Whether a session, an editor or a shell runs a command in the container. */
export async function isInUse(engine: Engine, id: string): Promise<boolean> {
  if (!(await engine.inspect(id))?.isInUse) return false;
  if (engine.name !== 'podman') return true;
  // Podman goes on listing a command whose client was ended. One that really runs has no parent in the container.
  const processes = await engineOutput(engine, ['top', id, 'pid', 'ppid']).catch(() => undefined);
  return processes === undefined || /^\s*(?!1\s)\d+\s+0\s*$/m.test(processes);
}

/** Runs the engine's command, and gives what it printed. */
export async function engineOutput(engine: Engine, args: string[], timeoutMs = 10 * 60_000): Promise<string> {
  const { status, stdout, stderr } = await run(findOnPath(engine.name) ?? engine.name, args, { timeoutMs });
  if (status === 0) return stdout;
  throw new Failure('engine-refused', `\`${engine.name} ${args[0]}\` failed: ${stderr.trim()}`, {
    fix: 'Correct the cause, such as a full disk, and try again.',
  });
}

import { dockerEngine } from '../../engines/docker.ts';
import { type Link, startScript } from '../../link/link.ts';
import { sshStreamLink } from '../../link/ssh-stream-link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import { quoteCommand } from '../../system/quote.ts';
import type { PodTool } from './tools.ts';

const LIMIT_MS = 5000;

/**
 * Starts the SSH server that `devpod ssh` ends at, but with one request to this machine's Docker: DevPod takes half
 * a second to get there. It starts no container. Undefined if that server cannot be reached this way.
 */
export async function connectThroughEngine(tool: PodTool, container: string, user: string): Promise<Link | undefined> {
  let outer: Link | undefined;
  try {
    const engine = dockerEngine();
    if (!engine.address.startsWith('unix://')) return undefined;
    outer = engine.link(container, 'root');
    const late = (): Failure => new Failure('timeout', 'It does not answer.', { fix: 'Use `devpod ssh`.' });
    return await withDeadline(startServer(tool, outer, user), LIMIT_MS, late);
  } catch {
    await outer?.close();
    return undefined;
  }
}

/** The server is the tool's copy in the container. It applies `remoteEnv`, and holds off the inactivity timeout. */
async function startServer({ name, sshServer }: PodTool, outer: Link, user: string): Promise<Link> {
  const server = `/usr/local/bin/${name} ${sshServer} --track-activity --stdio --workdir /`;
  // As DevPod does it, so that the user gets the same groups, limits and variables.
  const command = user === 'root' ? server : quoteCommand(['su', '-c', server, user]);
  const tunnel = await startScript(outer, { text: `exec ${command}` });
  tunnel.stderr.resume();
  return { ...(await sshStreamLink(tunnel, user)), isLocal: true };
}

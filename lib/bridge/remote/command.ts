import { pathToFileURL } from 'node:url';
import type { WorkspacePath } from '../../system/paths.ts';
import type { ExecServer } from './exec-server.ts';

export interface RemoteCommand {
  argv: string[];
  cwd?: WorkspacePath;
  /** On top of the workspace's environment; null unsets. */
  env?: Record<string, string | null>;
  signal?: AbortSignal;
  onOutput(chunk: Buffer, stream: string): void;
}

/** Runs a command of ours where Codex's own run, with the same environment, and returns its exit status. */
export async function runRemote(server: ExecServer, command: RemoteCommand): Promise<number> {
  const { argv, cwd = server.directory, env = {}, signal } = command;
  let status: number | undefined;
  let isClosed = false;
  let finish = (): void => undefined;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const { processId, unwatch } = server.watchProcess(({ method, params = {} }) => {
    if (method === 'process/output')
      command.onOutput(Buffer.from(String(params.chunk), 'base64'), String(params.stream));
    else if (method === 'process/exited') status = Number(params.exitCode);
    else if (method === 'process/closed') isClosed = true;
    // The last two come in either order.
    if (isClosed && status !== undefined) finish();
  });
  const terminate = (): void => void server.call('process/terminate', { processId }).catch(finish);
  try {
    await server.call('process/start', {
      processId,
      argv,
      cwd: pathToFileURL(cwd).href,
      env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== null)),
      envPolicy: {
        inherit: 'all',
        ignoreDefaultExcludes: true,
        exclude: Object.keys(env),
        set: {},
        includeOnly: [],
      },
      tty: false,
    });
    if (signal?.aborted) terminate();
    signal?.addEventListener('abort', terminate);
    await Promise.race([finished, server.ended.then((failure) => Promise.reject(failure))]);
    return status ?? 1;
  } finally {
    signal?.removeEventListener('abort', terminate);
    unwatch();
  }
}

import { pathToFileURL } from 'node:url';
import type { Fields } from '../../system/fields.ts';
import type { WorkspacePath } from '../../system/paths.ts';
import type { ExecServer } from './exec-server.ts';

const TERMINATED = 143;
const TERMINATE_LIMIT_MS = 2000;

export interface RemoteCommand {
  argv: string[];
  cwd?: WorkspacePath;
  /** On top of the workspace's environment; null unsets. */
  env?: Record<string, string | null>;
  /** Ends the command and its children. */
  signal?: AbortSignal;
  onOutput(chunk: Buffer, stream: string): void;
}

/** Runs a command of ours where Codex's own run, with the same environment, and returns its exit status. */
export function runRemote(server: ExecServer, command: RemoteCommand): Promise<number> {
  const { signal } = command;
  if (signal?.aborted) return Promise.resolve(TERMINATED);
  const done = new AbortController();
  return new Promise<number>((resolve, reject) => {
    let status: number | undefined;
    let isClosed = false;
    const processId = server.watchProcess(done.signal, reject, ({ method, params = {} }) => {
      if (method === 'process/output')
        command.onOutput(Buffer.from(String(params.chunk), 'base64'), String(params.stream));
      else if (method === 'process/exited') status = Number(params.exitCode);
      else if (method === 'process/closed') isClosed = true;
      // The last two come in either order.
      if (isClosed && status !== undefined) resolve(status);
    });
    const started = server.call('process/start', { processId, ...startParams(command, server) });
    started.catch(reject);
    const terminate = (): void => {
      started.then(() => server.call('process/terminate', { processId })).catch(reject);
      // The link may be down.
      setTimeout(resolve, TERMINATE_LIMIT_MS, TERMINATED).unref();
    };
    signal?.addEventListener('abort', terminate, { signal: done.signal });
  }).finally(() => done.abort());
}

function startParams({ argv, cwd, env = {} }: RemoteCommand, server: ExecServer): Fields {
  return {
    argv,
    cwd: pathToFileURL(cwd ?? server.directory).href,
    env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== null)),
    envPolicy: { inherit: 'all', ignoreDefaultExcludes: true, exclude: Object.keys(env), set: {}, includeOnly: [] },
    tty: false,
  };
}

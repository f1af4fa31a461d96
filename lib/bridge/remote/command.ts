import { pathToFileURL } from 'node:url';
import type { ProcessEvent } from '../../codex/exec-protocol.ts';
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
    const onEvent = (event: ProcessEvent): void => {
      if (event.type === 'output') command.onOutput(event.bytes, event.stream);
      else if (event.type === 'exited') status = event.exitCode;
      else isClosed = true;
      if (isClosed && status !== undefined) resolve(status);
    };
    const processId = server.watchProcess(done.signal, { onEvent, onEnd: reject });
    const started = server.call('process/start', { processId, ...startParams(command, server) });
    started.catch(reject);
    const terminate = (): void => {
      started.then(() => server.call('process/terminate', { processId })).catch(reject);
      // The link may be down, and then no exit is ever reported.
      setTimeout(resolve, TERMINATE_LIMIT_MS, TERMINATED).unref();
    };
    signal?.addEventListener('abort', terminate, { signal: done.signal });
  }).finally(() => done.abort());
}

/** Gives an `onOutput` that keeps a command's stdout, and drops what comes after `mostBytes`. */
export function collectStdout(mostBytes: number): { onOutput: RemoteCommand['onOutput']; bytes: () => Buffer } {
  const chunks: Buffer[] = [];
  let size = 0;
  return {
    onOutput: (chunk, stream) => stream === 'stdout' && (size += chunk.length) <= mostBytes && chunks.push(chunk),
    bytes: () => Buffer.concat(chunks),
  };
}

/** The parameters of `process/start`, less the process's id. */
export function startParams(
  { argv, cwd, env = {} }: Pick<RemoteCommand, 'argv' | 'cwd' | 'env'>,
  server: ExecServer,
): Fields {
  return {
    argv,
    cwd: pathToFileURL(cwd ?? server.directory).href,
    env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== null)),
    envPolicy: { inherit: 'all', ignoreDefaultExcludes: true, exclude: Object.keys(env), set: {}, includeOnly: [] },
    tty: false,
  };
}

import type { Readable } from 'node:stream';
import { STOP_GRACE_SECONDS } from '../engines/spec.ts';
import { addressPoolFailure } from '../link/address-pools.ts';
import { digestOf } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { findOnPath, finish, type Outcome, start } from '../system/processes.ts';
import type { WorkerHandle } from './backend.ts';
import { lastLine } from './gpu.ts';
import { transcriberPath, type WorkerRecord } from './record.ts';

/** The engine that a worker was started in, which need no longer be the current one. */
export type EngineAddress = Pick<WorkerRecord, 'runtime' | 'address'>;

/** Some commands pull an image or copy a model. */
const LONG_MS = 60 * 60_000;
const SHORT_MS = 60_000;

/** Each user of an engine gets their own container and volumes. The network has the container's name. */
export function resourceNames(): { container: string; models: string; jobs: string } {
  const container = `codex-devpod-transcriber-${digestOf(transcriberPath(), 8)}`;
  return { container, models: `${container}-models`, jobs: `${container}-jobs` };
}

/** Docker and Podman spell volumes, ports and logs alike, so the same arguments serve both. */
export async function tryEngine(
  { runtime, address }: EngineAddress,
  args: string[],
  input?: Readable,
): Promise<Outcome> {
  const host = runtime === 'docker' && address ? [`--host=${address}`] : [];
  const program = findOnPath(runtime);
  if (!program) throw new Failure('cannot-start', `${runtime} is not on PATH.`, { fix: 'Install it, then try again.' });
  const running = start(program, [...host, ...args]);
  if (input) input.on('error', () => running.stdin.end()).pipe(running.stdin);
  else running.stdin.end();
  return finish(running, `${runtime} ${args[0]}`, args[0] === 'run' ? LONG_MS : SHORT_MS);
}

export async function askEngine(engine: EngineAddress, args: string[], input?: Readable): Promise<string> {
  const { status, stdout, stderr } = await tryEngine(engine, args, input);
  if (status === 0) return stdout.trim();
  throw new Failure('engine-refused', `\`${engine.runtime} ${args[0]}\` failed: ${lastLine(stderr)}.`, {
    fix:
      addressPoolFailure(stderr)?.fix ??
      `Check that \`${engine.runtime} ps\` works and that its disk has room, then try again.`,
  });
}

export function containerHandle(engine: EngineAddress): WorkerHandle {
  const { container } = resourceNames();
  return {
    async isAlive() {
      const format = '--format={{.State.Status}} {{.RestartCount}}';
      return (await tryEngine(engine, ['container', 'inspect', format, container])).stdout.trim() === 'running 0';
    },
    async stop() {
      // These commands fail if the container is gone or the engine is down, and then nothing runs.
      const stopped = await tryEngine(engine, ['stop', '-t', String(STOP_GRACE_SECONDS), container]);
      const mayExist = stopped.status === 0 || /permission denied/i.test(stopped.stderr);
      await (mayExist ? askEngine : tryEngine)(engine, ['rm', '--force', container]);
    },
    async log(lines) {
      const { status, stderr } = await tryEngine(engine, ['logs', `--tail=${lines}`, container]);
      return status === 0 ? stderr.trimEnd() : '';
    },
  };
}

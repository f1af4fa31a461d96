import { type Duplex, Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import type { Process } from '../system/processes.ts';
import type { EngineApi } from './engine-api.ts';
import { splitFrames } from './engine-frames.ts';
import { LINK_LOST, type TerminalProcess } from './link.ts';
import { joinTerminal } from './terminal.ts';

const STATUS_RETRIES_MS = [1, 5, 20, 100, 400, 1500];
const BUFFER_BYTES = 256 * 1024;
const REASON_BYTES = 1000;
/** The statuses of a command that could not start. Older releases of Docker give 126 for every cause. */
const NOT_STARTED: unknown[] = [126, 127];
/** Docker needs detach keys, and holds back the first one until the next key. Its default begins with Ctrl-P. */
const DETACH_KEYS = 'ctrl-q,ctrl-^,ctrl-_,ctrl-],ctrl-q';

interface ExecState {
  Running: boolean;
  ExitCode: number | null;
  Pid: number;
}

/** Starts a command in a container through the Engine API. Without `user`, it runs as the container's own. */
export async function startExec(
  api: EngineApi,
  container: string,
  command: readonly string[],
  user: string | undefined,
): Promise<Process> {
  const { id, connection } = await openExec(api, container, { Cmd: command, User: user, Tty: false });
  const { stdout, stderr, firstWords } = readOutput(connection);
  let isStopped = false;
  const exited = new Promise((closed) => connection.once('close', closed)).then(async () => {
    if (connection.errored instanceof Failure) throw connection.errored;
    const state = isStopped ? undefined : await finalState(api, id);
    // Docker reports a command that it could not start as that command's output. Podman gives no ended command a pid.
    if (state?.Pid === 0 && NOT_STARTED.includes(state.ExitCode) && !api.isPodman) throw cannotStart(firstWords());
    return state?.ExitCode ?? LINK_LOST;
  });
  // Callers may first look at the streams and only later at the status.
  exited.catch(() => undefined);
  const stop = (): void => {
    isStopped = true;
    connection.destroy();
  };
  return { stdin: writeInput(connection), stdout, stderr, exited, stop };
}

/** Starts a container that was created with its stdin open, and removes it if that fails. Its status is not known. */
export async function startAttached(api: EngineApi, container: string): Promise<Process> {
  let connection: Duplex | undefined;
  try {
    const stream = (connection = await api.upgrade(
      `/containers/${container}/attach?stream=1&stdin=1&stdout=1&stderr=1`,
    ));
    stream.on('error', () => undefined).once('end', () => stream.destroy());
    const { stdout, stderr } = readOutput(stream);
    const exited = new Promise<number>((resolve) =>
      stream.once('close', () => resolve(stream.readableEnded ? 0 : LINK_LOST)),
    );
    await api.call('POST', `/containers/${container}/start`);
    return { stdin: writeInput(stream), stdout, stderr, exited, stop: () => void stream.destroy() };
  } catch (error) {
    connection?.destroy();
    await api.call('DELETE', `/containers/${container}?force=1&v=1`).catch(() => undefined);
    throw error;
  }
}

export async function startExecOnTerminal(
  api: EngineApi,
  container: string,
  command: readonly string[],
  user: string | undefined,
): Promise<TerminalProcess> {
  const settings = { Cmd: command, User: user, Tty: true, DetachKeys: DETACH_KEYS };
  const { id, connection } = await openExec(api, container, settings);
  const exited = joinTerminal({ input: connection, output: connection }, ({ rows, columns }) => {
    api.call('POST', `/exec/${id}/resize?h=${rows}&w=${columns}`).catch(() => undefined);
  }).then(async () => (await finalState(api, id))?.ExitCode ?? LINK_LOST);
  return { exited, stop: () => connection.destroy() };
}

async function openExec(
  api: EngineApi,
  container: string,
  settings: { Cmd: readonly string[]; User: string | undefined; Tty: boolean },
): Promise<{ id: string; connection: Duplex }> {
  const body = { ...settings, AttachStdin: true, AttachStdout: true, AttachStderr: true };
  const { Id: id } = await api
    .call<{ Id: string }>('POST', `/containers/${container}/exec`, body)
    .catch((error: unknown) => {
      // Newer releases of Docker look the user up at this point.
      throw hasCode(error, 'engine-invalid') ? cannotStart(messageOf(error)) : error;
    });
  const connection = await api.upgrade(`/exec/${id}/start`, { Detach: false, Tty: settings.Tty });
  connection.on('error', () => undefined).once('end', () => connection.destroy());
  return { id, connection };
}

function cannotStart(reason: string): Failure {
  return new Failure('cannot-start', `Cannot run a command in the container: ${reason}`, {
    fix: 'Check that the container has `sh`, and the user named by --user or "remoteUser".',
  });
}

/** Ending this stream closes only our half of the connection. A command that stops reading is no write error. */
function writeInput(connection: Duplex): Writable {
  return new Writable({
    highWaterMark: BUFFER_BYTES,
    write: (chunk: Buffer, _encoding, done) => (connection.writable ? connection.write(chunk, () => done()) : done()),
    final(done) {
      connection.end();
      done();
    },
  });
}

function readOutput(connection: Duplex): { stdout: Readable; stderr: Readable; firstWords: () => string } {
  const full = new Set<string>();
  const output = (name: string): Readable =>
    new Readable({
      highWaterMark: BUFFER_BYTES,
      read: () => makeRoom(name),
      destroy(error, done) {
        makeRoom(name);
        done(error);
      },
    });
  const makeRoom = (name: string): void => {
    if (full.delete(name) && full.size === 0) connection.resume();
  };
  const streams = { stdout: output('stdout'), stderr: output('stderr') };
  let first: string | undefined;
  const feed = splitFrames((name, bytes) => {
    first ??= bytes.toString('utf8', 0, REASON_BYTES);
    if (streams[name].destroyed || streams[name].push(bytes)) return;
    full.add(name);
    connection.pause();
  });
  connection.on('data', (chunk: Buffer) => {
    // A wrong frame, or a reader that throws on its bytes, ends this command and nothing else.
    try {
      feed(chunk);
    } catch (cause) {
      const message = `Cannot read the container's output: ${messageOf(cause)}`;
      connection.destroy(new Failure('engine-stream', message, { fix: 'Check the engine, then try again.', cause }));
    }
  });
  connection.once('close', () => Object.values(streams).forEach((stream) => stream.push(null)));
  return { ...streams, firstWords: () => first?.trim() ?? 'the engine gave no reason' };
}

/** The engine may close the stream a moment before it records the status. */
async function finalState(api: EngineApi, exec: string): Promise<ExecState | undefined> {
  for (const waitMs of STATUS_RETRIES_MS) {
    const state = await api.call<ExecState>('GET', `/exec/${exec}/json`).catch(() => undefined);
    if (!state || (!state.Running && state.ExitCode !== null)) return state;
    await sleep(waitMs);
  }
  return undefined;
}

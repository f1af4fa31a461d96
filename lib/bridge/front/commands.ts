import type { CommandExecParams, CommandExecResponse } from '../../codex/protocol.ts';
import { RpcError } from '../../codex/rpc.ts';
import { isTimeUp, timeLimited } from '../../system/deadline.ts';
import { fieldsOf, listOf } from '../../system/fields.ts';
import type { FrontClient } from './handler.ts';
import { inWorkspace } from './pins.ts';

const DEFAULT_LIMIT_MS = 10_000;
const DEFAULT_CAP_BYTES = 2 ** 20;
const LARGEST_CAP_BYTES = 16 * 2 ** 20;
const TIMED_OUT = 124;

/** `command/exec`: the git and gh commands behind /diff and the status line. */
export async function execCommand(params: CommandExecParams, client: FrontClient): Promise<CommandExecResponse> {
  const { context, closed } = client;
  if (params.tty || params.streamStdin || params.streamStdoutStderr) {
    throw new RpcError('codex-devpod cannot run an interactive command for the TUI. Use `codex-devpod shell`.');
  }
  const cap = params.disableOutputCap ? Infinity : Number(params.outputBytesCap ?? DEFAULT_CAP_BYTES);
  const tooMuch = new AbortController();
  const stopped = AbortSignal.any([closed, tooMuch.signal]);
  const signal = params.disableTimeout ? stopped : timeLimited(Number(params.timeoutMs ?? DEFAULT_LIMIT_MS), stopped);
  const streams = { stdout: { chunks: [] as Buffer[], size: 0 }, stderr: { chunks: [] as Buffer[], size: 0 } };
  const status = await context.remote.run({
    argv: listOf<string>(params.command),
    cwd: inWorkspace(params.cwd, context.pins),
    env: fieldsOf(params.env) as Record<string, string | null>,
    signal,
    onOutput(chunk, name) {
      const stream = name === 'stderr' ? streams.stderr : streams.stdout;
      if (stream.size >= cap || tooMuch.signal.aborted) return;
      stream.chunks.push(chunk.subarray(0, cap - stream.size));
      if ((stream.size += chunk.length) > LARGEST_CAP_BYTES) tooMuch.abort();
    },
  });
  if (tooMuch.signal.aborted) {
    const problem = `The output is larger than ${LARGEST_CAP_BYTES / 2 ** 20} MiB.`;
    throw new RpcError(`${problem} Run the command in \`codex-devpod shell\`, or have git ignore the large files.`);
  }
  return {
    exitCode: isTimeUp(signal) ? TIMED_OUT : status,
    stdout: Buffer.concat(streams.stdout.chunks).toString(),
    stderr: Buffer.concat(streams.stderr.chunks).toString(),
  };
}

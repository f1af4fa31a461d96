import type { Duplex } from 'node:stream';
import { Channel, type Serve, serving } from '../control/channel.ts';
import type { CommandMethods, Greeting } from '../control/protocol.ts';
import { remoteCaller } from '../control/service-side.ts';
import { crashFailure } from '../session/pool/pooled-session.ts';
import { actFor, newJobEnd } from '../system/caller.ts';
import { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { isToken } from '../system/secrets.ts';

const GREETING_LIMIT_MS = 10_000;

export interface CommandConnection {
  /** Settles once the command has gone and its clean-up has run. */
  done: Promise<void>;
  /** Fails the command's open calls with `reason`, and runs its clean-up. */
  end(reason: Failure): Promise<void>;
}

/**
 * Serves one command as a job of its own, with the command as its caller. With no `token`, the socket is one that the
 * command handed us at our start.
 */
export function serveCommand(
  socket: Duplex,
  token: string | undefined,
  methodsFor: (command: { pid: number; cleanup: Cleanup }) => object,
): CommandConnection {
  const cleanup = new Cleanup();
  const jobEnd = newJobEnd();
  const openCalls = new Set<(reason: Failure) => void>();
  let asCommand = <Result>(work: () => Result): Result => work();
  const silence = setTimeout(() => socket.destroy(), GREETING_LIMIT_MS);

  let serve: Serve = (method, [given]) => {
    const greeting = given as Greeting | undefined;
    const isWelcome = method === 'greet' && greeting && (token === undefined || isToken(String(greeting.token), token));
    if (!isWelcome) return void socket.destroy();
    clearTimeout(silence);
    const job = { ended: jobEnd.signal, crash: (error: unknown) => void end(crashFailure(error)) };
    const command = remoteCaller(channel, greeting, job);
    asCommand = (work) => actFor(command, work);
    const serveMethod = serving(asCommand(() => methodsFor({ pid: greeting.pid, cleanup })));
    serve = (name, values) =>
      new Promise((resolve, reject) => {
        openCalls.add(reject);
        const result = asCommand(async () => await serveMethod(name, values));
        void result.then(resolve, reject).finally(() => openCalls.delete(reject));
      });
    return undefined;
  };
  const gone = (): Failure => new Failure('cancelled', 'The command has ended.', { fix: 'Run it again.' });
  const channel = new Channel<CommandMethods>(socket, (method, given) => serve(method, given), gone);

  async function end(reason: Failure): Promise<void> {
    clearTimeout(silence);
    for (const reject of openCalls) reject(reason);
    await asCommand(() => cleanup.run());
    jobEnd.abort(reason);
  }
  return { done: channel.closed.then(end), end };
}

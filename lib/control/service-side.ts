import { Readable, Writable } from 'node:stream';
import type { Caller, Job } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import type { Program, RunningProgram, User } from '../system/user.ts';
import type { Channel } from './channel.ts';
import type { CommandMethods, Greeting } from './protocol.ts';

/** A build prints thousands of lines, and a terminal shows only the latest. */
const PROGRESS_EVERY_MS = 50;

/** The command at the other end of a channel, as a caller. Its stdin stays with it. */
export function remoteCaller(channel: Channel<CommandMethods>, greeting: Greeting, job: Job): Caller {
  const { env, cwd } = greeting;
  const stdio = stdioWith((text) => channel.notify('print', text));
  Object.assign(stdio.stdout, greeting.stdout);
  const folder = (): string => {
    if (cwd !== undefined) return cwd;
    throw new Failure('no-such-folder', 'The current folder no longer exists.', { fix: 'Change to one that does.' });
  };
  return { env, cwd: folder, stdio, user: remoteUser(channel, greeting.user), job };
}

/** Streams for work that has no terminal: an empty stdin, and a stderr that nobody reads. */
export function stdioWith(print: (text: string) => void = () => undefined): Caller['stdio'] {
  const writable = (write: (text: string) => void): Writable =>
    new Writable({
      decodeStrings: false,
      write(chunk: Buffer | string, _encoding, done) {
        write(chunk.toString());
        done();
      },
    });
  return { stdin: Readable.from([]), stdout: writable(print), stderr: writable(() => undefined) } as Caller['stdio'];
}

function remoteUser(channel: Channel<CommandMethods>, { isWatching, canAsk, assumesYes }: Greeting['user']): User {
  const { peer } = channel;
  let count = 0;
  let isThere = true;
  void channel.closed.then(() => (isThere = false));
  return {
    note: (message) => channel.notify('say', 'note', message),
    announce: (message) => channel.notify('say', 'announce', message),
    warn: (message) => channel.notify('say', 'warn', message),
    async withProgress(title, work) {
      const id = ++count;
      let unsent: string | undefined;
      const timer = setInterval(() => {
        if (unsent !== undefined) channel.notify('updateProgress', id, unsent);
        unsent = undefined;
      }, PROGRESS_EVERY_MS);
      channel.notify('beginProgress', id, title);
      try {
        return await work({ update: (detail) => (unsent = detail) });
      } finally {
        clearInterval(timer);
        channel.notify('endProgress', id);
      }
    },
    isWatching: () => isWatching && isThere,
    assumesYes,
    canAsk: () => canAsk && isThere,
    confirm: peer.confirm,
    choose: peer.choose as User['choose'],
    askText(question, { isSecret = false, signal } = {}) {
      const id = ++count;
      signal?.addEventListener('abort', () => channel.notify('withdrawQuestion', id));
      return peer.askText(id, question, isSecret);
    },
    startProgram: (program) => remoteProgram(channel, ++count, program),
  };
}

function remoteProgram(channel: Channel<CommandMethods>, id: number, program: Program): RunningProgram {
  const exited = channel.peer.runProgram(id, program);
  exited.catch(() => undefined);
  async function* read(stream: 'stdout' | 'stderr'): AsyncGenerator<Buffer> {
    // If the command has gone, `exited` says so.
    const next = (): Promise<string | undefined> => channel.peer.readProgram(id, stream).catch(() => undefined);
    for (let text = await next(); text !== undefined; text = await next()) yield Buffer.from(text);
  }
  const stop = (): void => channel.notify('stopProgram', id);
  return { stdout: Readable.from(read('stdout')), stderr: Readable.from(read('stderr')), exited, stop };
}

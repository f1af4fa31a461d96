import { caller } from '../system/caller.ts';
import { ifPossible } from '../system/if-possible.ts';
import type { Program, Progress, RunningProgram } from '../system/user.ts';
import type { CommandMethods, Greeting } from './protocol.ts';

type StartedProgram = Pick<RunningProgram, 'exited' | 'stop'> &
  Record<'stdout' | 'stderr', AsyncIterator<string, undefined>>;

/** The current caller, as the service needs to know them. */
export function greetingWith(token: string): Greeting {
  const { env, cwd, stdio, user } = caller();
  const { isTTY, columns } = stdio.stdout;
  return {
    token,
    pid: process.pid,
    env,
    cwd: ifPossible(cwd),
    stdout: { isTTY, columns },
    user: { isWatching: user.isWatching(), canAsk: user.canAsk(), assumesYes: user.assumesYes },
  };
}

/** Passes what the service says and asks on to the current caller. `close` ends what is still on the screen. */
export function commandMethods(): { methods: CommandMethods; close(): void } {
  const { user, stdio } = caller();
  const progresses = new Map<number, Progress & { end(): void }>();
  const questions = new Map<number, AbortController>();
  const programs = new Map<number, Promise<StartedProgram>>();
  const methods: CommandMethods = {
    say: (kind, message) => user[kind](message),
    print: (text) => void stdio.stdout.write(text),
    beginProgress(id, title) {
      void user.withProgress(title, ({ update }) => new Promise<void>((end) => progresses.set(id, { update, end })));
    },
    updateProgress: (id, detail) => progresses.get(id)?.update(detail),
    endProgress(id) {
      progresses.get(id)?.end();
      progresses.delete(id);
    },
    confirm: (question) => user.confirm(question),
    choose: (question, choices) => user.choose(question, choices),
    askText(id, question, isSecret) {
      const withdrawal = new AbortController();
      questions.set(id, withdrawal);
      return user.askText(question, { isSecret, signal: withdrawal.signal }).finally(() => questions.delete(id));
    },
    withdrawQuestion: (id) => questions.get(id)?.abort(),
    async runProgram(id, program) {
      const starting = startProgram(program);
      programs.set(id, starting);
      return (await starting).exited;
    },
    readProgram: async (id, stream) => (await (await programs.get(id))?.[stream].next())?.value,
    stopProgram: (id) => void programs.get(id)?.then(({ stop }) => stop()),
  };
  return {
    methods,
    close() {
      for (const { end } of progresses.values()) end();
      for (const withdrawal of questions.values()) withdrawal.abort();
    },
  };
}

async function startProgram(program: Program): Promise<StartedProgram> {
  const { stdout, stderr, ...running } = (await import('../system/processes.ts')).startAttended(program);
  return { ...running, stdout: stdout.setEncoding('utf8').iterator(), stderr: stderr.setEncoding('utf8').iterator() };
}

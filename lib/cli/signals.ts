import { constants } from 'node:os';
import { Cleanup } from '../system/cleanup.ts';
import type { ForegroundProcess } from '../system/tether.ts';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface Scope {
  cleanup: Cleanup;
  /** Waits for a program that has the terminal. Until it ends, we pass our signals on to it. */
  runInForeground(program: ForegroundProcess): Promise<number>;
  /** The user goes back to a list afterwards. So a TUI leaves its turn running, with no question and no farewell. */
  isStopover?: boolean;
}

/** Runs a command's work, and cleans up after it however it ends. A signal gives a shell's status: 128 + N. */
export async function withScope(work: (scope: Scope) => Promise<number | void>): Promise<number> {
  const cleanup = new Cleanup();
  let foreground: ForegroundProcess | undefined;
  const signalled = new Promise<number>((resolve) => {
    for (const name of ENDING_SIGNALS) {
      process.on(name, () => {
        foreground?.signal(name);
        if (!foreground || name !== 'SIGINT') resolve(128 + constants.signals[name]);
      });
    }
  });
  const runInForeground = (program: ForegroundProcess): Promise<number> => {
    foreground = program;
    cleanup.add(() => {
      program.stop();
      return program.exited;
    });
    return program.exited.finally(() => (foreground = undefined));
  };
  try {
    return (await Promise.race([work({ cleanup, runInForeground }), signalled])) ?? 0;
  } finally {
    await cleanup.run();
  }
}

import { Failure } from '../system/errors.ts';
import { run } from '../system/processes.ts';
import { quoteCommand } from '../system/quote.ts';
import type { ServiceDefinition } from './definition.ts';

const COMMAND_LIMIT_MS = 120_000;

/** What starts the service at login, and again when it dies. */
export interface ServiceManager {
  /** The file of the systemd unit or the launchd agent. */
  file: string;
  /** A command that shows the service's output. */
  logs: string;
  /** Writes the file, and starts or restarts the service. */
  install(definition: ServiceDefinition): Promise<void>;
  /** Ends the service until the next login or `install`. */
  stop(): Promise<unknown>;
  uninstall(): Promise<void>;
}

/** Runs a manager's command, which must succeed. */
export async function runManager([program = '', ...args]: string[]): Promise<string> {
  const { status, stdout, stderr } = await run(program, args, { timeoutMs: COMMAND_LIMIT_MS }).catch(
    (error: Error) => ({ status: 1, stdout: '', stderr: error.message }),
  );
  if (status === 0) return stdout.trim();
  throw new Failure('service-manager', `${quoteCommand([program, ...args])} failed: ${stderr.trim() || status}`, {
    fix: 'Try it in a normal login of your own user, or keep `codex-devpod service run` running by other means.',
  });
}

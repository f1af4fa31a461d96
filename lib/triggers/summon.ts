import { fileURLToPath } from 'node:url';
import { run } from '../system/processes.ts';

/**
 * Runs `service start`, for code that cannot reach the service by itself. `program` is a copy of codex-devpod, by
 * default this one. False if that failed.
 */
export function startServiceWith(program = [process.execPath, fileURLToPath(import.meta.url)]): Promise<boolean> {
  const [command = '', ...args] = program;
  return run(command, [...args, 'service', 'start', '--service'], { cwd: '/' }).then(
    ({ status }) => status === 0,
    () => false,
  );
}

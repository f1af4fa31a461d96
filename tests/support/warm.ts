import { expect } from 'vitest';
import { PATIENCE } from './terminal.ts';
import { fixture, FULL_ACCESS } from './turns.ts';

/** Prints what tells one exec-server from every other: its machine, and when it started. */
const WHICH_SERVER = `echo "$(uname -n) $PPID $(cut -d' ' -f22 /proc/$PPID/stat)"`;

/** Commands for one workspace whose sessions can be kept warm. Two equal answers of `server` come from one session. */
export function warmCommands(host, select: string[], { run = WHICH_SERVER, options = {} } = {}) {
  const repeating = (command) => fixture(host, [{ run: command }], { repeat: true });
  const [quick, endless] = [repeating(run), repeating('sleep 600')];
  const exec = (...more) => host.cli([...select, ...FULL_ACCESS, ...quick, ...more, 'exec', 'go'], options);
  return {
    exec,
    async server(...more) {
      const { status, stdout, stderr } = await exec(...more);
      expect(status, stderr).toBe(0);
      return stdout.trim();
    },
    /** Leaves a turn running, with this title. */
    async leaveTurn(title) {
      const { status, stderr } = await host.cli(
        [...select, ...FULL_ACCESS, ...endless, 'exec', '--detach', title],
        options,
      );
      expect(status, stderr).toBe(0);
      const titles = async () => (await listed(host)).flatMap((row) => row.conversations.map((one) => one.title));
      await expect.poll(titles, PATIENCE).toContain(title);
    },
  };
}

export async function listed(host, ...more) {
  return JSON.parse((await host.cli(['ps', '--json', ...more])).stdout);
}

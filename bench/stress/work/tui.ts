import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { poll } from '../../../lib/system/poll.ts';
import { CLI } from '../../../tests/support/host.ts';
import { stillRunning } from '../../../tests/support/processes.ts';
import { onTestFinished } from '../../scope.ts';
import { type Client, Hang, LONGEST_TURN_MS } from './client.ts';
import { answerIn } from './ledger.ts';
import { promptFor } from './model.ts';
import type { WorkRig } from './rig.ts';

/** The real TUI, in tmux. */
export function tuiClient({ host, checkout, inCheckout }: WorkRig): Client {
  const options = [
    '-u',
    '-S',
    path.join(host.root, 'tmux'),
    '-f',
    host.write({ 'tmux.conf': 'set -g remain-on-exit on\n' }),
  ];
  const tmux = async (...args: string[]): Promise<string> => (await host.run('tmux', [...options, ...args])).stdout;
  let started: number | undefined;
  // tmux may leave a dead one unreaped.
  const pid = (): number | undefined => (started ? stillRunning([started])[0] : undefined);

  async function shown<Found>(what: string, find: (screen: string) => Found | undefined): Promise<Found> {
    let screen = '';
    const look = async (): Promise<Found | undefined> => {
      screen = await tmux('capture-pane', '-p', '-J');
      const found = find(screen);
      // A turn that has failed is marked with a square.
      if (found === undefined && (!pid() || screen.includes('■'))) throw failure();
      return found;
    };
    const failure = (): Error => new Error(`no ${what} in: ${screen.replaceAll(/\s+/g, ' ').slice(-600)}`);
    const found = await poll(look, { limitMs: LONGEST_TURN_MS, everyMs: 500 });
    if (found === undefined) throw new Hang(failure().message);
    return found;
  }

  async function close(): Promise<void> {
    started = undefined;
    await tmux('kill-server');
  }

  async function open(): Promise<void> {
    // The same variables each time, as in one terminal, so that a warm session can be lent.
    const command = ['env', '-u', 'TMUX', process.execPath, CLI, ...inCheckout];
    const window = ['-x', '200', '-y', '50', '-c', checkout.folder];
    started = Number(await tmux('new-session', '-d', '-P', '-F', '#{pane_pid}', ...window, ...command));
    await shown('start', (screen) => /(·|container, in) \/.*project/.exec(screen) ?? undefined);
  }

  onTestFinished(close);
  return {
    name: 'tui',
    pid,
    close,
    async ask(job) {
      if (started === undefined) await open();
      await tmux('send-keys', '-l', promptFor(job));
      await shown('prompt', (screen) => screen.includes(promptFor(job)) || undefined);
      // Or the TUI takes the text and Enter for one paste.
      await sleep(500);
      await tmux('send-keys', 'Enter');
      return shown('answer', (screen) => answerIn((screen.match(/^• done .*/gm) ?? []).join(), job));
    },
  };
}

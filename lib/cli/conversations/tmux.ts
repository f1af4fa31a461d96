import { isatty } from 'node:tty';
import { type Holder, inUse, holderProcess, tmuxSocket } from '../../conversations/claims.ts';
import { note } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { findOnPath, run } from '../../system/processes.ts';
import { startInForeground } from '../../system/tether.ts';
import type { Scope } from '../signals.ts';

interface Pane {
  tmux: string;
  /** The options that name its server. */
  server: string[];
  id: string;
  name: string;
}

/** Takes the user to the tmux pane in which a conversation is open. */
export async function switchTo(pane: Pane, holder: Holder, { runInForeground }: Scope): Promise<number> {
  const { tmux, server } = pane;
  const isSameServer = tmuxSocket() === holder.tmuxSocket;
  if (isSameServer && process.env.TMUX_PANE === pane.id) {
    throw new Failure('conversation-in-use', 'This conversation is already open in this pane.', {
      fix: 'If you suspended it, `fg` brings it back.',
    });
  }
  if (!isatty(0)) throw inUse(holder, `tmux pane ${pane.name} (process ${holderProcess(holder)})`);

  note(`This conversation is open in tmux pane ${pane.name}; switching to it.`);
  const selected = await run(tmux, [...server, 'select-window', '-t', pane.id, ';', 'select-pane', '-t', pane.id]);
  if (selected.status !== 0) throw inUse(holder, `tmux pane ${pane.name}`);
  if (isSameServer) {
    // This fails only when no one is looking at the server.
    await run(tmux, [...server, 'switch-client', '-t', pane.id]);
    return 0;
  }
  const env = { ...process.env, TMUX: undefined };
  const attach = [...server, 'attach-session', '-t', pane.id];
  return runInForeground(startInForeground(tmux, attach, { env }));
}

/** Finds the pane by its terminal. TMUX_PANE would mislead, since an editor hands it on to its own terminals. */
export async function paneOf(holder: Holder): Promise<Pane | undefined> {
  const tmux = findOnPath('tmux');
  if (!tmux || !holder.tmuxSocket) return undefined;
  const server = ['-S', holder.tmuxSocket];
  const format = '#{pane_tty} #{pane_id} #{session_name}:#{window_index}.#{pane_index}';
  const [terminal, panes] = await Promise.all([
    run('ps', ['-o', 'tty=', '-p', String(holderProcess(holder))]),
    run(tmux, [...server, 'list-panes', '-a', '-F', format]),
  ]);
  const line = panes.stdout.split('\n').find((row) => row.startsWith(`/dev/${terminal.stdout.trim()} `));
  const [, id, ...name] = line?.split(' ') ?? [];
  return id === undefined ? undefined : { tmux, server, id, name: name.join(' ') };
}

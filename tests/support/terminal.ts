import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { quoteCommand } from '../../lib/system/quote.ts';
import { CLI } from './host.ts';

/** Most polls start a program, so a shorter interval takes time from what they wait for. */
export const PATIENCE = { timeout: 40_000, interval: 250 };

/** A shell in a real terminal, with `codex-devpod` on its PATH. */
export function openTerminal(host, { cwd = host.root, env = {} } = {}) {
  const socket = path.join(host.root, `tmux-${randomUUID().slice(0, 8)}`);
  host.write({ 'bin/codex-devpod': `#!/bin/sh\nexec ${quoteCommand([process.execPath, CLI])} "$@"\n` }, 0o755);
  const options = { env: { ...host.env, ...env }, encoding: 'utf8' };
  const tmux = (...args) => execFileSync('tmux', ['-u', '-S', socket, '-f', '/dev/null', ...args], options);
  tmux('new-session', '-d', '-x', '220', '-y', '60', '-c', cwd, 'env', 'PS1=[$?] $ ', 'sh');
  onTestFinished(() => void spawnSync('tmux', ['-S', socket, 'kill-server']));

  const screen = () => tmux('capture-pane', '-p', '-J').replaceAll(/ +$/gm, '').trimEnd();
  const press = (...keys) => tmux('send-keys', ...keys);
  const type = (text) => tmux('send-keys', '-l', '--', text);
  const waitFor = (text) => expect.poll(screen, PATIENCE).toMatch(text);
  return {
    tmux,
    screen,
    press,
    type,
    waitFor,
    /** Runs a line in the shell. */
    enter(line) {
      type(`clear; ${line}\n`);
    },
    start(...args) {
      this.enter(quoteCommand(['codex-devpod', ...args]));
    },
    /** Waits until the TUI has a conversation, which is when its footer or our first notice names the directory. */
    ready: (directory = '/') =>
      expect.poll(() => screen().replace('container, in', '·'), PATIENCE).toContain(`· ${directory}`),
    /** Sends a message in the TUI. The pause keeps it from taking the text and Enter for one paste. */
    async say(text, key = 'Enter') {
      type(text);
      await waitFor(text.slice(-20));
      await sleep(250);
      press(key);
    },
    /** Resizes the window and waits for the TUI to redraw. */
    async resize(columns, rows) {
      tmux('resize-window', '-x', columns, '-y', rows);
      await waitFor(new RegExp(`^─{${columns}}$`, 'm'));
    },
    /** Leaves the TUI and gives its exit status. */
    async quit() {
      await this.say('/quit');
      return this.status();
    },
    async status() {
      await waitFor(/\[\d+\] \$$/);
      return Number(/\[(\d+)\] \$$/.exec(screen())[1]);
    },
  };
}

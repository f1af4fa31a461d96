import { shutDownCommand } from './shut-down.ts';

export const command = shutDownCommand(
  'stop',
  'It stops only containers that codex-devpod made, and asks before it ends a turn or a command.',
);

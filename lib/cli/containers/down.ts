import { shutDownCommand } from './shut-down.ts';

export const command = shutDownCommand(
  'remove',
  'It removes only containers that codex-devpod made, keeps named volumes, and first says what will be lost.',
);

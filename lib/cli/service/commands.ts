import { type Command, type Definition, lazily } from '../command.ts';

const STATUS: Command = {
  usage: 'service status',
  describe: 'Say whether it is running, and what it has to do',
  options: ['json'],
  run: lazily(() => import('./status.ts'), 'run'),
};

export const command: Definition = {
  ...STATUS,
  subcommands: [
    {
      usage: 'service run',
      describe: 'Run it in the foreground',
      settings: ['parallel'],
      run: lazily(() => import('./run.ts'), 'run'),
    },
    {
      usage: 'service install',
      describe: 'Have systemd or launchd keep it running; again, to restart it',
      settings: ['parallel', 'yes'],
      run: lazily(() => import('./install.ts'), 'install'),
    },
    {
      usage: 'service uninstall',
      describe: 'Stop it, and remove its unit or agent',
      run: lazily(() => import('./install.ts'), 'uninstall'),
    },
    STATUS,
  ],
};

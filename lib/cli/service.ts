import { type Command, type Definition, lazily } from './command.ts';

const STATUS: Command = {
  usage: 'service status',
  describe: 'Say whether it is running, and what it has to do',
  options: ['json'],
  run: lazily(() => import('./service/status.ts'), 'showStatus'),
};

export const command: Definition = {
  ...STATUS,
  subcommands: [
    STATUS,
    {
      usage: 'service start',
      describe: 'Start it now, for the triggers and saved monitors',
      settings: ['service'],
      run: lazily(() => import('./service/manage.ts'), 'start'),
    },
    {
      usage: 'service stop',
      describe: 'End it and its sessions; asks first if a turn is running',
      settings: ['yes'],
      toleratesBadSettings: true,
      run: lazily(() => import('./service/stop.ts'), 'stop'),
    },
    {
      usage: 'service run',
      describe: "Run it in the foreground, with this shell's variables",
      settings: ['parallel'],
      run: lazily(() => import('./service/run.ts'), 'run'),
    },
    {
      usage: 'service install',
      describe: 'Have systemd or launchd start it at login; again, to restart it',
      settings: ['parallel', 'yes'],
      run: lazily(() => import('./service/manage.ts'), 'install'),
    },
    {
      usage: 'service uninstall',
      describe: 'Stop the installed one, and remove its unit or agent',
      run: lazily(() => import('./service/manage.ts'), 'uninstall'),
    },
  ],
};

import { rmSync } from 'node:fs';
import { assumesYes, canAsk, confirm, note, warn } from '../system/dialog.ts';
import { messageOf } from '../system/errors.ts';
import { writeAtomically } from '../system/files.ts';
import { configPath } from '../system/paths.ts';
import type { ServiceDefinition } from './definition.ts';
import { runManager, type ServiceManager } from './manager.ts';

const UNIT = 'codex-devpod.service';
export const LINGER_ADVICE = 'It stops when you log out. To keep it running, run: loginctl enable-linger';

export function systemd(): ServiceManager {
  const file = configPath('../systemd/user', UNIT);
  const systemctl = (...args: string[]): Promise<string> => runManager(['systemctl', '--user', ...args]);
  return {
    file,
    logs: 'journalctl --user -u codex-devpod',
    async install(definition) {
      // Where there is no user manager, this fails before anything is written.
      await systemctl('show', '--property=Version');
      writeAtomically(file, unitOf(definition));
      // The unit is named by its path, as the manager's XDG_CONFIG_HOME may not be ours.
      await systemctl('enable', file);
      await systemctl('daemon-reload');
      await systemctl('restart', UNIT);
    },
    stop: () => systemctl('stop', UNIT),
    async uninstall() {
      await systemctl('disable', '--now', UNIT);
      rmSync(file, { force: true });
      await systemctl('daemon-reload');
    },
  };
}

/** Whether the user's services run while they are logged out. Undefined if logind cannot tell. */
export function isLingering(): Promise<boolean | undefined> {
  return runManager(['loginctl', 'show-user', String(process.getuid?.()), '--property=Linger', '--value']).then(
    (answer) => answer === 'yes',
    () => undefined,
  );
}

export async function offerLingering(): Promise<void> {
  if (await isLingering()) return;
  const question = 'Keep your user services running while you are logged out?';
  if (!(assumesYes() || (canAsk() && (await confirm(question))))) return warn(LINGER_ADVICE);
  await runManager(['loginctl', '--no-ask-password', 'enable-linger']).then(
    () => note('Enabled lingering, so that it also runs while you are logged out.'),
    (error: unknown) => warn(`${messageOf(error)}\n${LINGER_ADVICE}`),
  );
}

export function unitOf({ command, environment }: ServiceDefinition): string {
  // The command runs through a shell, because systemd allows no quote or backslash in the program's own path.
  const words = ['-c', 'exec "$0" "$@"', ...command].map((word) => quoted(word).split('$').join('$$'));
  return [
    '# Written by `codex-devpod service install`. Keep your changes apart with `systemctl --user edit codex-devpod`.',
    '[Unit]',
    'Description=codex-devpod sessions, triggers and monitors',
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    `ExecStart=/bin/sh ${words.join(' ')}`,
    ...Object.entries(environment).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
    'SyslogIdentifier=codex-devpod',
    'Restart=always',
    'RestartSec=5',
    '# It ends its own children, after it has recorded their runs.',
    'KillMode=mixed',
    'SuccessExitStatus=143',
    '',
    '[Install]',
    'WantedBy=default.target',
    '',
  ].join('\n');
}

function quoted(text: string): string {
  return `"${text.replaceAll(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}

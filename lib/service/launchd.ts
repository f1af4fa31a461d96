import { rmSync } from 'node:fs';
import path from 'node:path';
import { warn } from '../system/dialog.ts';
import { writeAtomically } from '../system/files.ts';
import { isProtectedByMacos, privacyAdvice } from '../system/macos-privacy.ts';
import { homeFolder, statePath } from '../system/paths.ts';
import { poll } from '../system/poll.ts';
import { run } from '../system/processes.ts';
import { quoteCommand } from '../system/quote.ts';
import type { ServiceDefinition } from './definition.ts';
import { runManager, type ServiceManager } from './manager.ts';

const LABEL = 'codex-devpod.service';
const UNLOAD_LIMIT_MS = 30_000;

export function launchd(): ServiceManager {
  const file = path.join(homeFolder(), 'Library/LaunchAgents', `${LABEL}.plist`);
  const log = statePath('service.log');
  const domain = `gui/${process.getuid?.()}`;
  const target = `${domain}/${LABEL}`;
  const isLoaded = async (): Promise<boolean> => (await run('launchctl', ['print', target])).status === 0;

  /** `bootout` returns before the job is gone, and until then `bootstrap` fails. */
  async function unload(): Promise<void> {
    if (!(await isLoaded())) return;
    await runManager(['launchctl', 'bootout', target]);
    await poll(async () => !(await isLoaded()), { limitMs: UNLOAD_LIMIT_MS, everyMs: 100 });
  }

  return {
    file,
    logs: quoteCommand(['tail', log]),
    async install(definition) {
      await runManager(['launchctl', 'print', domain]);
      // A service that macOS keeps from its own files never gets far enough to say why it fails.
      const closed = [...definition.command, log].find(isProtectedByMacos);
      if (closed) warn(`The service may be unable to read ${closed}.\n${privacyAdvice()}`);
      await unload();
      writeAtomically(log, '');
      writeAtomically(file, plistOf(definition, log));
      await runManager(['launchctl', 'enable', target]);
      await runManager(['launchctl', 'bootstrap', domain, file]);
    },
    stop: unload,
    async uninstall() {
      await unload();
      rmSync(file, { force: true });
    },
  };
}

function plistOf({ command, environment }: ServiceDefinition, log: string): string {
  const string = (text: string): string =>
    `<string>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</string>`;
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(LABEL)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(string).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${Object.entries(environment)
      .map(([name, value]) => `<key>${name}</key>${string(value)}`)
      .join('\n    ')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>StandardOutPath</key>${string(log)}
  <key>StandardErrorPath</key>${string(log)}
</dict>
</plist>
`;
}

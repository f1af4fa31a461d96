import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { version } from '../../package.json';
import { peek, readText } from '../system/files.ts';
import { homeFolder, hostPath } from '../system/paths.ts';
import { isExecutable } from '../system/processes.ts';
import { quoteCommand } from '../system/quote.ts';

/** The program that is running: the build is one file, in `dist`. */
export const PROGRAM = fileURLToPath(import.meta.url);
export const FOLDER = hostPath(PROGRAM, '../..');
/** For a copy that install.sh installed: what XDG_DATA_HOME was then. */
export const DATA_HOME = hostPath(FOLDER, '../../..');

export interface Installation {
  version: string;
  /** The origin and commit are what install.sh recorded. A copy that it did not install has neither. */
  origin?: string;
  commit?: string;
}

export function thisInstallation(): Installation {
  const recorded = (name: string): string | undefined => readText(path.join(FOLDER, name))?.replace(/\n$/, '');
  return { version, origin: recorded('.source'), commit: recorded('.commit') };
}

/** The command that install.sh writes. It names the folder of the latest version. */
export function launcherFile(): string {
  return path.join(homeFolder(), '.local/bin/codex-devpod');
}

/** Whether install.sh has put another version in this one's place. It leaves the files of one that is running. */
export function isSuperseded(): boolean {
  if (!existsSync(path.join(FOLDER, '.source')) || !isExecutable(launcherFile())) return false;
  return peek(launcherFile())?.includes(`/${path.basename(FOLDER)}/`) === false;
}

/** For a copy that install.sh did not install: what manages it, and how that updates and removes it. */
export function otherManager(): { name: string; advice: string; removal: string } {
  if (existsSync(path.join(FOLDER, 'scripts/build.js'))) {
    const commands = [
      ['git', '-C', FOLDER, 'pull'],
      ['npm', '--prefix', FOLDER, 'run', 'prepare'],
    ];
    return {
      name: `the checkout ${FOLDER}`,
      advice: `Run: ${commands.map(quoteCommand).join(' && ')}`,
      removal: 'delete that folder.',
    };
  }
  const project = hostPath(FOLDER, '../..');
  const place = existsSync(path.join(project, 'package.json')) ? ['--prefix', project] : ['--global'];
  const install = quoteCommand(['npm', 'install', ...place]);
  return {
    name: 'npm',
    advice: `Run: ${install} --ignore-scripts TARBALL\n or: ${install} git+URL`,
    removal: `run: ${quoteCommand(['npm', 'uninstall', ...place, 'codex-devpod'])}`,
  };
}

import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { warn } from '../system/dialog.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { cachePath, hostPath, realPath } from '../system/paths.ts';
import { findOnPath, findProgram, isExecutable, run } from '../system/processes.ts';
import { type CodexPackage, EXECUTABLE, packageAround } from './package-layout.ts';
import { codexVersionIn, isVersion } from './policy.ts';
import { HOST_TARGET } from './targets.ts';

export interface HostCodex {
  executable: string;
  version: string;
  /** False for a wrapper script or a version manager's shim. */
  isNative: boolean;
  package?: CodexPackage;
}

export function versionDifference(workspaceVersion: string, host: HostCodex): string {
  return `The workspace runs Codex ${workspaceVersion} and the host ${host.version}; they may not work together.`;
}

/** The commands that we run, and the options that their help must list. */
const ABILITIES = [
  { command: [], options: ['--remote', '--remote-auth-token-env'] },
  { command: ['exec'], options: ['--remote', '--remote-auth-token-env'] },
  { command: ['app-server'], options: ['--ws-auth'] },
  { command: ['exec-server'], options: ['--listen', 'stdio'] },
];

/** Raise this when ABILITIES changes, so that every Codex is checked again. */
const CHECK_VERSION = 1;
/** A file above this size whose name starts with `codex` is taken for the native program, not a script or shim. */
const NATIVE_BYTES = 2 ** 20;
/** Where each package manager keeps Codex, and how it updates it. pnpm's and Bun's folders hold a `node_modules` too. */
const UPDATE_COMMANDS = [
  ['/Caskroom/codex/', 'brew upgrade --cask codex'],
  ['/Cellar/codex/', 'brew upgrade codex'],
  ['/.bun/', 'bun add -g @openai/codex@latest'],
  ['/pnpm/', 'pnpm add -g @openai/codex@latest'],
  ['/node_modules/', 'npm install -g @openai/codex'],
  ['/codex-devpod/host-codex/', 'codex-devpod update'],
] as const;

/** The Codex that runs on the host: the one named, else the one on PATH, else one that we download. */
export async function findHostCodex(explicitPath?: string): Promise<HostCodex> {
  const found = explicitPath === undefined ? findOnPath('codex') : namedCodex(explicitPath);
  return found === undefined ? ownCodex() : inspect(found);
}

async function inspect(found: string): Promise<HostCodex> {
  const native = nativeBehind(found);
  const executable = native ?? found;
  // A wrapper can stay the same while the Codex behind it changes, so it is asked for its version every time.
  const wrappedVersion = native ? undefined : await askVersion(executable);
  const { dev, ino, size, mtimeMs, ctimeMs } = statSync(executable);
  const identity = `${[CHECK_VERSION, size, mtimeMs, ctimeMs, wrappedVersion].join(':')} `;
  const record = cachePath('checked', `${dev}-${ino}`);
  const remembered = readText(record);
  let version = remembered?.startsWith(identity) ? remembered.slice(identity.length) : '';
  if (!isVersion(version)) {
    version = wrappedVersion ?? (await askVersion(executable));
    await checkAbilities(executable, version);
    // Without a cache, the next start only checks again.
    ifPossible(() => writeAtomically(record, identity + version));
  }
  return { executable, version, isNative: native !== undefined, package: packageAround(executable) };
}

function namedCodex(name: string): string {
  const file = findProgram(name);
  if (file) return file;
  const problem = path.isAbsolute(name) ? 'is not an executable file' : 'is not on PATH';
  throw new Failure('no-host-codex', `--codex names ${name}, which ${problem}.`, {
    fix: 'Give the path of the codex program, or leave the option out.',
  });
}

async function ownCodex(): Promise<HostCodex> {
  const folder = cachePath('host-codex');
  const executable = path.join(folder, EXECUTABLE);
  if (isExecutable(executable)) {
    try {
      return await inspect(executable);
    } catch (error) {
      if (!hasCode(error, 'no-host-codex')) throw error;
      warn(`Our copy of Codex in ${folder} is damaged, so it is being fetched again.`);
      rmSync(executable, { force: true });
    }
  }
  await (await import('./host-download.ts')).downloadHostCodex(folder);
  return inspect(executable);
}

/** The native executable behind links and npm's launcher. Running the launcher would cost a start of Node. */
function nativeBehind(file: string): string | undefined {
  const real = realpathSync.native(file);
  if (real.endsWith('/@openai/codex/bin/codex.js') && HOST_TARGET) {
    const { platform, triple } = HOST_TARGET;
    const launcher = hostPath(real, '../..');
    const homes = [`${launcher}/node_modules/@openai/codex-${platform}`, `${launcher}-${platform}`, launcher];
    const vendored = homes.map((home) => path.join(home, 'vendor', triple, EXECUTABLE)).find(existsSync);
    return vendored && realpathSync.native(vendored);
  }
  const isBareCodex = path.basename(real).startsWith('codex') && statSync(real).size > NATIVE_BYTES;
  return isBareCodex || packageAround(real) ? real : undefined;
}

function updateFix(executable: string): string {
  const real = realPath(executable);
  const command = UPDATE_COMMANDS.find(([folder]) => real.includes(folder))?.[1];
  return `Update Codex ${command ? `(\`${command}\`)` : 'the way that you installed it'}, or name another with --codex.`;
}

async function askVersion(executable: string): Promise<string> {
  const { status, stdout, stderr } = await run(executable, ['--version'], { cwd: '/' });
  const version = codexVersionIn(stdout);
  if (status === 0 && version) return version;
  const said = (stderr + stdout).trim().slice(-500) || `nothing, and exited with status ${status}`;
  throw new Failure('no-host-codex', `${executable} is not a working Codex. Asked for its version, it said: ${said}`, {
    fix: updateFix(executable),
  });
}

async function checkAbilities(executable: string, version: string): Promise<void> {
  const gaps = await Promise.all(
    ABILITIES.map(async ({ command, options }) => {
      const { stdout } = await run(executable, [...command, '--help'], { cwd: '/' });
      const offered = new Set(stdout.split(/[^\w-]+/));
      const missing = options.find((option) => !offered.has(option));
      return missing ? [`\`${['codex', ...command, missing].join(' ')}\``] : [];
    }),
  );
  const lacking = gaps.flat().join(', ');
  if (lacking) {
    throw new Failure('old-host-codex', `Codex ${version} at ${executable} lacks ${lacking}.`, {
      fix: updateFix(executable),
    });
  }
}

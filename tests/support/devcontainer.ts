import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { runScript } from '../../lib/link/link.ts';
import { selectWorkspace } from '../../lib/runtimes/select.ts';
import { makeHost, ROOT } from './host.ts';
import { withYes } from './user.ts';

export const UNATTENDED = { yes: false, mayStart: true };
export const YES = { yes: true, mayStart: true };

/** Makes the test process a host of its own, whose Podman has no containers. `said()` is what we printed. */
export function enterHost(env = {}) {
  const host = makeHost(env);
  host.write({ 'bin/podman': `#!/bin/sh\necho "podman $*" >>${host.root}/calls\n` }, 0o755);
  host.enter();
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  return {
    ...host,
    said: () => stderr.mock.calls.map(([text]) => text).join(''),
    /** Writes a project with this devcontainer.json and these other files, and returns its folder. */
    project(config, files = {}, name = 'my app') {
      const all = Object.entries({ '.devcontainer/devcontainer.json': config, ...files });
      host.write(Object.fromEntries(all.map(([file, content]) => [path.join(name, file), content])));
      return path.join(host.root, name);
    },
  };
}

/** Selects and opens a workspace, and closes it when the test ends. `sh` gives a script's trimmed output. */
export async function openWorkspace(request, options = UNATTENDED) {
  const target = await selectWorkspace({ runtime: 'auto', ...request });
  const workspace = await withYes(options, target.open);
  onTestFinished(() => workspace.link.close());
  const sh = async (text) => (await runScript(workspace.link, { text })).stdout.trim();
  return { ...workspace, target, sh };
}

/** Runs the real Dev Containers CLI, as a user or an editor would, and returns what it printed. */
export function devcontainer(subcommand, folder, ...args) {
  const entry = path.join(ROOT, 'node_modules/@devcontainers/cli/devcontainer.js');
  const command = [entry, subcommand, '--workspace-folder', folder, ...args];
  return execFileSync(process.execPath, command, { encoding: 'utf8', stdio: 'pipe' }).trim();
}

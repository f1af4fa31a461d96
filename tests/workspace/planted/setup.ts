import { existsSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { Cleanup } from '../../../lib/system/cleanup.ts';
import { withUser } from '../../../lib/system/dialog.ts';
import { CONTAINER } from '../../../lib/workspace/abilities.ts';
import { guardWorkspace } from '../../../lib/workspace/planted/guard.ts';
import { user, withYes } from '../../support/user.ts';
import { makeRepository } from '../../worktree/setup.ts';

/** A repository, and sessions on it whose workspace is played by scripts on the host. */
export function guardedRepository(files = {}) {
  const repository = makeRepository(files);
  const { host, main, sh } = repository;
  const marker = `${host.root}/ran`;
  const payload = host.write({ payload: `#!/bin/sh\ntouch '${marker}'\n` }, 0o755);
  host.enter();
  const said = [];

  async function open({ folder = main, mounts = [folder], ownGit = false, lifeCycle = '', yes = false } = {}) {
    const cleanup = new Cleanup();
    onTestFinished(() => cleanup.run());
    const workspace = {
      link: { close: async () => {} },
      hostFolder: folder,
      binds: mounts.map((source) => ({ source, target: source })),
      ownGit: ownGit ? { top: folder } : undefined,
    };
    const start = async () => (sh(folder, lifeCycle), workspace);
    const target = {
      key: folder,
      name: 'shop',
      request: { runtime: 'docker' },
      abilities: CONTAINER,
      mountedFolders: [folder],
      open: start,
    };
    let isClosing = false;
    const warn = (message) => (isClosing ? user.warn(message) : said.push(message));
    const guard = withUser({ warn }, () => guardWorkspace(target, cleanup));
    await withYes({ yes }, guard.target.open);
    return { guard, close: () => ((isClosing = true), cleanup.run()) };
  }

  return {
    ...repository,
    payload,
    said,
    open,
    /** A whole session, in which the workspace runs this script. */
    async session(script = '', options = {}) {
      const { close } = await open(options);
      sh(options.folder ?? main, script);
      await close();
    },
    /** Does the user's everyday work with git, and says whether that ran the payload. */
    gitRunsPayload(folder = main) {
      sh(folder, `rm -f '${marker}'; git status; git add -A; git commit -qm Work --allow-empty; git status`);
      return existsSync(marker);
    },
  };
}

/** Shell lines that make a repository with one commit. */
export const nested = (folder) =>
  `git init -q ${folder}; echo 1 >${folder}/file; git -C ${folder} add file; git -C ${folder} commit -qm One`;

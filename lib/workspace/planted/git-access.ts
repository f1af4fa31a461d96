import { runScript } from '../../link/link.ts';
import type { Workspace } from '../workspace.ts';

// The mounts of a running container do not tell: on Linux one is dropped when the host's git replaces its file.
const PROBE = `
[ -z "$directory" ] || cd "$directory" || exit
until [ -e .git ] || [ "$PWD" = / ]; do cd .. || exit; done
common=.git
[ -d .git ] || { IFS= read -r line <.git && common=\${line#gitdir: } && common=\${common%/worktrees/*}; }
for name in config hooks; do
  # BusyBox's test does not see a read-only mount.
  [ ! -w "$common/$name" ] || LC_ALL=C touch -c -a "$common/$name" 2>&1 | grep -q Read-only || echo ".git/$name"
done`;

/** Which of `.git/config` and `.git/hooks` the workspace's user can write. */
export async function writableGitFiles({ link, directory }: Pick<Workspace, 'link' | 'directory'>): Promise<string[]> {
  const { stdout } = await runScript(link, { text: PROBE, variables: { directory: directory ?? '' } });
  return stdout.split('\n').filter(Boolean);
}

import path from 'node:path';
import { installScript } from '../../system/install-script.ts';
import { quote } from '../../system/quote.ts';

const USER_SHELL = 'CODEX_DEVPOD_USER_SHELL';

/**
 * Codex starts the hooks that it runs by itself with `$SHELL -lc`, in the workspace's path on the host. These variables
 * give the app-server a shell that first moves to the anchor, and puts the anchor in the `cwd` of the hook's input.
 */
export function hookShellVariables(anchor: string, userShell = '/bin/sh'): NodeJS.ProcessEnv {
  const file = path.join(path.dirname(anchor), 'hook-shell');
  installScript(file, hookShellScript(anchor));
  return { SHELL: file, [USER_SHELL]: userShell };
}

function hookShellScript(anchor: string): string {
  const field = `"cwd":${JSON.stringify(anchor)}`.replaceAll(/[\\/&]/g, '\\$&');
  const edit = String.raw`s/"cwd":"([^"\\]|\\.)*"/${field}/`;
  return `#!/bin/sh
cd ${quote(anchor)} || exit 1
SHELL=\${${USER_SHELL}:-/bin/sh}
unset OLDPWD ${USER_SHELL}
[ "$1" = -lc ] || exec "$SHELL" "$@"
input=$(LC_ALL=C sed -E ${quote(edit)}) || exit 1
exec "$SHELL" "$@" <<END
$input
END
`;
}

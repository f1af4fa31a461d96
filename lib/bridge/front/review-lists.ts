import { mkdtempSync, rmSync, watch } from 'node:fs';
import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { timeLimited } from '../../system/deadline.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { printable } from '../../system/printable.ts';
import { quoteCommand } from '../../system/quote.ts';
import { collectStdout } from '../remote/command.ts';
import type { Remote } from '../remote/remote.ts';

const LIMIT_MS = 4000;
const MOST_BYTES = 2 ** 20;
/** Git's separator between the fields of a commit, in the format that the TUI asks for. */
const SEPARATOR = '\x1f';

// The TUI's own calls begin with `-c safe.bareRepository`. Any other is that of an editor which the TUI has opened.
const standIn = (usersPath: string): string => `#!/bin/sh
here=\${0%/*}
case "$*" in
  '-c safe.bareRepository='*' rev-parse --git-dir') exec echo .git ;;
  '-c safe.bareRepository='*) ;;
  *) PATH=${quoteCommand([usersPath])}; exec git "$@" ;;
esac
while [ "$1" = -c ]; do shift 2; done
case "$1 $2" in 'for-each-ref '* | 'log '* | 'branch --show-current' | 'rev-parse --verify') ;; *) exit 1 ;; esac
printf '%s\\n' "$@" >"$here/$$" && mv "$here/$$" "$here/$$.ask" || exit 1
waits=0
until [ -e "$here/$$.answer" ]; do
  [ $((waits += 1)) -le 250 ] || exit 1
  sleep 0.02
done
{ read -r status; cat; } <"$here/$$.answer"
rm -f "$here/$$.answer"
exit "$status"
`;

/**
 * For the lists of `/review`, the TUI runs git on the host. Gives a folder for its PATH, with a `git` that has the
 * workspace answer until `closed` aborts. The TUI starts it only if the host has the folder that the TUI shows.
 */
export function serveReviewLists(anchor: string, remote: Remote, closed: AbortSignal): string {
  const folder = mkdtempSync(path.join(path.dirname(anchor), 'review-'));
  writeAtomically(path.join(folder, 'git'), standIn(caller().env.PATH ?? ''), { mode: 0o700 });

  async function answer(question: string): Promise<void> {
    const words = readText(question)?.split('\n').slice(0, -1);
    if (!words) return;
    rmSync(question);
    const { onOutput, bytes } = collectStdout(MOST_BYTES);
    const status = await remote.run({
      argv: ['git', ...words],
      signal: timeLimited(LIMIT_MS, closed),
      onOutput,
    });
    const text = bytes().toString().split(SEPARATOR).map(printable).join(SEPARATOR);
    if (!closed.aborted) writeAtomically(question.replace(/ask$/, 'answer'), `${status}\n${text}`);
  }

  // A question that gets no answer leaves its list empty, and `/review NAME` still works.
  const onChange = (_event: string, name: string | null): void => {
    if (name?.endsWith('.ask')) answer(path.join(folder, name)).catch(() => undefined);
  };
  ifPossible(() => watch(folder, { signal: closed, persistent: false }, onChange).on('error', () => undefined));
  closed.addEventListener('abort', () => ifPossible(() => rmSync(folder, { recursive: true, force: true })));
  return folder;
}

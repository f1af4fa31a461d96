import type { Container } from '../../engines/engine.ts';
import { runReporting } from '../../link/reports.ts';
import { warn } from '../../system/dialog.ts';
import { quote } from '../../system/quote.ts';
import type { RuntimeWorkspace } from '../runtime.ts';
import { labelledUser } from './config.ts';
import { mountedAt } from './layout.ts';

const PROBE = '[ ! -d "$directory" ] || [ -w "$directory" ] || report uid "$(id -u)"';

/** The Dev Containers CLI does not map the container's user to a host user who is root, so edits would fail unexplained. */
export async function warnIfUnwritable(
  { link }: RuntimeWorkspace,
  container: Container,
  folder: string,
): Promise<void> {
  const user = labelledUser(container);
  const directory = mountedAt(container, folder);
  if (!user || user === 'root' || !directory) return;
  const { uid = '' } = (await runReporting(link, { text: PROBE, variables: { directory } })).reports;
  if (!/^[1-9]\d*$/.test(uid)) return;
  warn(
    `The container's user, with id ${uid}, cannot write in ${folder}, so Codex cannot edit it.\n` +
      `Add --user root, or give it to that user: chown -R ${uid} ${quote(folder)}`,
  );
}

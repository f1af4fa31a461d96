import path from 'node:path';
import listFiles from '../../../remote-scripts/list-files.sh';
import { hexDigest } from '../../system/digest.ts';
import { timeLimited } from '../../system/deadline.ts';
import { messageOf } from '../../system/errors.ts';
import { withoutRepeats } from '../../system/without-repeats.ts';
import { makeFencedFolder } from '../host/anchor.ts';
import { collectStdout, runRemote } from '../remote/command.ts';
import type { Remote } from '../remote/remote.ts';
import { FileNames } from './file-names.ts';
import type { Admission } from './proxy.ts';

const MOST_FILES = 200_000;
const MOST_BYTES = 32 * 2 ** 20;
const LISTING_LIMIT_MS = 120_000;
/** Polling finds changes from outside Codex. A large project is listed less often, to cost 2% of the time at most. */
const SHORTEST_POLL_MS = 10_000;
const REST_FACTOR = 50;

/**
 * The TUI's `@` search reads the folder that the TUI runs in. Gives a folder for that, and keeps the names of the
 * workspace's files in it, in the background, until the admission closes.
 */
export function serveMentions(client: Admission, anchor: string, remote: Remote): string {
  const id = hexDigest(remote.directory, 8);
  const folder = path.join(path.dirname(anchor), `names-${id}`);
  makeFencedFolder(folder);

  const names = new FileNames(folder);
  const warnOnce = withoutRepeats((message) => client.closed.aborted || client.warn(message));
  let checksum = '';
  let poll: NodeJS.Timeout | undefined;
  let queue = Promise.resolve();
  let isQueued = false;

  async function update(): Promise<void> {
    isQueued = false;
    clearTimeout(poll);
    const startedAt = performance.now();
    // A listing fails during an outage, which `Remote` announces. The next listing catches up.
    const [latest = checksum, ...files] = await list(remote, checksum, client.closed).catch(() => []);
    poll = setTimeout(refresh, Math.max(SHORTEST_POLL_MS, (performance.now() - startedAt) * REST_FACTOR)).unref();
    if (latest === checksum) return;
    if (files.length > MOST_FILES)
      warnOnce(`@ searches only ${MOST_FILES} of the workspace's files. List folders to leave out in .ignore.`);
    await names.show(files.slice(0, MOST_FILES), client.closed);
    checksum = latest;
  }

  function refresh(): void {
    if (isQueued || client.closed.aborted) return;
    isQueued = true;
    queue = queue.then(update).catch((error: unknown) => warnOnce(`@ may miss files: ${messageOf(error)}`));
  }

  client.events.addEventListener('turn/completed', refresh);
  client.events.addEventListener('turn/diff/updated', refresh);
  setImmediate(refresh);
  return folder;
}

/** Gives a checksum of the workspace's file names, and then the names, unless the checksum is the `known` one. */
async function list(remote: Remote, known: string, stopped: AbortSignal): Promise<string[]> {
  const server = await remote.liveServer();
  const { onOutput, bytes } = collectStdout(MOST_BYTES);
  const status = await runRemote(server, {
    argv: ['/bin/sh', '-c', listFiles, 'sh', server.codex, String(MOST_FILES + 1), known],
    signal: timeLimited(LISTING_LIMIT_MS, stopped),
    onOutput,
  });
  return status === 0 ? bytes().toString().split('\n').slice(0, -1) : [];
}

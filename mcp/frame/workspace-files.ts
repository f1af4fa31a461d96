import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import path from 'node:path';
import type { SandboxMode } from '../../lib/codex/sandbox-modes.ts';
import { type Link, type Script, startScript } from '../../lib/link/link.ts';
import { keepSpareLoader } from '../../lib/link/spare-loader.ts';
import { Failure } from '../../lib/system/errors.ts';
import { isWithin, type WorkspacePath, workspacePath } from '../../lib/system/paths.ts';
import { keepTail } from '../../lib/system/processes.ts';
import { readLimited } from '../../lib/system/read-limited.ts';
import confine from '../../remote-scripts/confine.sh';
import accessScript from '../../remote-scripts/file-access.sh';
import { refusal, scriptFailure } from './file-refusals.ts';

/** Prompts that were written for other containers often use this path for the project. */
const CUSTOMARY_ROOT = '/workspace';
const TYPES = new Map<number, FileEntry['type']>([
  [constants.S_IFREG, 'file'],
  [constants.S_IFDIR, 'directory'],
  [constants.S_IFLNK, 'link'],
]);

/** The workspace directory that a call's paths are confined to, and the sandbox that applies. */
export interface FileAccess {
  link: Link;
  directory: WorkspacePath;
  sandbox: SandboxMode;
  /** Codex's executable in the workspace, if a bridge is open. */
  codex?: string;
}

export interface FileEntry {
  path: WorkspacePath;
  type: 'file' | 'directory' | 'link' | 'other';
  size: number;
  /** Seconds since 1970. */
  modified: number;
}

/** Content of a known size, so that a transfer that breaks off is noticed. */
export interface SizedStream {
  size: number;
  stream: Readable;
}

/** The workspace's files, for one call: through the Link, confined to its directory, within its sandbox. */
export class WorkspaceFiles {
  /** The files that the call has changed, so that a monitor does not start a run for them. */
  readonly written: WorkspacePath[] = [];
  readonly #access: () => FileAccess;
  readonly #signal: AbortSignal;

  constructor(access: () => FileAccess, signal: AbortSignal) {
    this.#access = access;
    this.#signal = signal;
  }

  get access(): FileAccess {
    return this.#access();
  }

  /** Resolves a path by name alone. The workspace checks that it stays inside, since only it can follow links. */
  pathOf(given: string): WorkspacePath {
    if (given.includes('\0') || !given.isWellFormed()) throw refusal('not a valid name', JSON.stringify(given));
    const { directory } = this.access;
    const file = workspacePath(directory, given);
    const isCustomary = path.posix.isAbsolute(given) && !isWithin(directory, file) && isWithin(CUSTOMARY_ROOT, file);
    return isCustomary ? workspacePath(directory, path.posix.relative(CUSTOMARY_ROOT, file)) : file;
  }

  /** Follows links. Undefined if the file does not exist. */
  async stat(given: string): Promise<FileEntry | undefined> {
    const file = this.pathOf(given);
    const [entry] = parseEntries(await text(this.#operate('stat_file', { file })), file);
    return entry && { ...entry, path: file };
  }

  /** Like `stat`, but throws unless the path is a regular file. */
  async requireFile(given: string): Promise<FileEntry> {
    const entry = await this.stat(given);
    if (entry?.type !== 'file') throw refusal(entry ? 'not-file' : 'missing', this.pathOf(given));
    return entry;
  }

  /** A folder's direct entries, sorted by name. */
  async list(given: string): Promise<FileEntry[]> {
    const file = this.pathOf(given);
    return parseEntries(await text(this.#operate('list_folder', { file })), file);
  }

  /** A file's bytes from `skip` on. Failures come through the stream; destroying it ends the transfer. */
  stream(given: string, skip = 0): Readable {
    return this.#operate('read_file', { file: this.pathOf(given), skip: String(skip) });
  }

  async read(given: string, limitBytes: number): Promise<Buffer> {
    const message = `${this.pathOf(given)} is larger than ${limitBytes / 2 ** 20} MiB.`;
    const fix = 'Use a smaller file, or a shell command.';
    return readLimited(this.stream(given), limitBytes, () => new Failure('file-too-large', message, { fix }));
  }

  /** Writes atomically. A file that is replaced keeps its permissions. */
  async write(
    given: string,
    content: string | Buffer | SizedStream,
    { overwrite = true, makesFolders = true } = {},
  ): Promise<WorkspacePath> {
    const file = this.pathOf(given);
    const data = typeof content === 'string' ? Buffer.from(content) : content;
    const { size, stream } = Buffer.isBuffer(data) ? { size: data.length, stream: Readable.from([data]) } : data;
    const options = { overwrite: String(overwrite), makes_folders: String(makesFolders), size: String(size) };
    await buffer(this.#operate('write_file', { file, ...options }, stream));
    this.written.push(file);
    return file;
  }

  /** Runs a pack's own script, which can use the functions of remote-scripts/confine.sh, and gives its output. */
  run(script: Script, input?: Readable): Readable {
    // An error of the input is reported through the output stream.
    input?.on('error', () => undefined);
    return Readable.from(this.#output(script, input), { objectMode: false });
  }

  #operate(operation: string, variables: Record<string, string>, input?: Readable): Readable {
    return this.run({ text: `${accessScript}\n${operation}`, variables }, input);
  }

  async *#output({ text: script, variables }: Script, input = Readable.from([])): AsyncGenerator<Buffer> {
    const { link, directory: root, sandbox } = this.access;
    const unique = randomBytes(6).toString('hex');
    this.#signal.throwIfAborted();
    const running = await startScript(link, {
      text: `${confine}\n${script}`,
      variables: { ...variables, root, sandbox, unique },
    });
    const stop = (): void => {
      running.stop();
      running.stdout.destroy();
    };
    this.#signal.addEventListener('abort', stop);
    try {
      // The listener misses a cancellation that came while the script was starting.
      this.#signal.throwIfAborted();
      const stderr = keepTail(running.stderr);
      const stderrEnded = new Promise((resolve) => running.stderr.once('end', resolve).once('close', resolve));
      // A script that refuses its input explains why. One whose input breaks off notices that by the size.
      finished(input).catch(() => running.stdin.end());
      input.pipe(running.stdin);
      yield* running.stdout;
      const [status] = await Promise.all([running.exited, stderrEnded]);
      if (status !== 0) throw input.errored ?? scriptFailure(status, stderr());
      keepSpareLoader(link);
    } finally {
      this.#signal.removeEventListener('abort', stop);
      input.destroy();
      stop();
    }
  }
}

/** Parses the records that `describe` in confine.sh prints. Their names are relative to `folder`. */
export function parseEntries(output: string, folder: WorkspacePath): FileEntry[] {
  return [...output.matchAll(/([\da-f]+) (\d+) (-?\d+) ([^]*?)\/\/\n/g)]
    .map(([, mode = '', size, modified, name = '']) => ({
      path: workspacePath(folder, name),
      type: TYPES.get(parseInt(mode, 16) & constants.S_IFMT) ?? 'other',
      size: Number(size),
      modified: Number(modified),
    }))
    .sort((first, second) => (first.path < second.path ? -1 : 1));
}

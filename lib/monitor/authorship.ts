import { writtenBy } from '../bridge/extensions/tool-writes.ts';
import { type Fields, fieldsOf, objectsOf } from '../system/fields.ts';
import { workspacePath } from '../system/paths.ts';
import type { FileChange } from './changes.ts';

/** The file system's clock is coarser than ours, so a file's time may be off by this much. */
const CLOCK_SLACK_MS = 20;
/** Codex may announce a command this long after it began. */
const COMMAND_SLACK_MS = 250;
const BRIEF_COMMAND_MS = 1000;
/** This many runs in a row may have only doubtful changes. Later ones are delayed, in case the agent is in a loop. */
const UNHELD_FOLLOW_UPS = 2;
const FIRST_HOLD_MS = 60_000;
const KEPT_WINDOWS = 100;
const HARMLESS_ITEMS = ['userMessage', 'agentMessage', 'reasoning', 'plan', 'webSearch', 'contextCompaction'];
const REDIRECTION = /(?:>|\btee(?: -a)? )\s*(?:\\?"([^"$`\\]+)\\?"|'([^']+)'|([^\s"'$`\\;&|<>()]+))/g;

/** The time from a run's first command or tool to its end. A change in it is doubtful: it may be the agent's own. */
export interface WriteWindow {
  from: number;
  to: number;
  /** How many runs in a row, up to this one, were about nothing but doubtful changes. */
  depth: number;
}

/** Files in the workspace that the agent has certainly written, since a time. */
interface Writes {
  files: string[];
  since: number;
}

/** Tells the agent's changes from other people's, as far as that can be known. */
export class Authorship {
  readonly #windows: WriteWindow[];
  readonly #starts = new Map<unknown, number>();
  #current: WriteWindow | undefined;
  #depth = 0;

  constructor(earlier: WriteWindow[]) {
    this.#windows = earlier;
  }

  /** Notes the changes that the next run is about. */
  begin(changes: FileChange[]): void {
    this.#depth = Math.min(...changes.map((change) => (this.#windowOf(change)?.depth ?? -1) + 1));
  }

  /** Takes each of Codex's notifications during a run. */
  observe(method: string, params: Fields): Writes | undefined {
    const item = fieldsOf(params.item);
    if (!['item/started', 'item/completed'].includes(method) || HARMLESS_ITEMS.includes(String(item.type))) return;
    const isPatch = item.type === 'fileChange';
    const startedAt = this.#starts.get(item.id) ?? Number(params.startedAtMs ?? Date.now());
    const since = startedAt - (isPatch ? CLOCK_SLACK_MS : COMMAND_SLACK_MS);
    this.#starts.set(item.id, startedAt);
    if (!isPatch || item.status === 'failed') this.#openWindow(since);
    if (method === 'item/started' || item.status !== 'completed') return;
    if (isPatch) return { files: patchedFiles(item), since };
    if (item.type === 'mcpToolCall') return { files: writtenBy(item), since };
    // During a longer command, someone else may well write to the same file.
    const isBrief = item.type === 'commandExecution' && Date.now() - startedAt < BRIEF_COMMAND_MS;
    return isBrief ? { files: redirectedFiles(item), since } : undefined;
  }

  /** Closes the run's window, if it opened one, and then gives all the windows for the caller to store. */
  end(): WriteWindow[] | undefined {
    const window = this.#current;
    if (window) window.to = Date.now() + CLOCK_SLACK_MS;
    this.#current = undefined;
    this.#starts.clear();
    return window && this.#windows;
  }

  isDoubtful(change: FileChange): boolean {
    return this.#windowOf(change) !== undefined;
  }

  /** The time before which a change starts no run by itself. The hold always ends, as the change may be a person's. */
  heldUntil(change: FileChange): number {
    const window = this.#windowOf(change);
    if (!window || window.depth < UNHELD_FOLLOW_UPS) return 0;
    return window.to + FIRST_HOLD_MS * 4 ** (window.depth - UNHELD_FOLLOW_UPS);
  }

  #openWindow(from: number): void {
    if (this.#current) return;
    this.#current = { from, to: Infinity, depth: this.#depth };
    if (this.#windows.push(this.#current) > KEPT_WINDOWS) this.#windows.shift();
  }

  #windowOf({ firstAt, lastAt }: FileChange): WriteWindow | undefined {
    const during = (at: number): WriteWindow | undefined =>
      this.#windows.findLast(({ from, to }) => from <= at && at <= to);
    return during(firstAt) && during(lastAt);
  }
}

function patchedFiles({ changes }: Fields): string[] {
  return objectsOf(changes)
    .flatMap((change) => [change.path, fieldsOf(change.kind).move_path])
    .filter((file) => typeof file === 'string');
}

function redirectedFiles({ command, cwd }: Fields): string[] {
  const targets = [...String(command).matchAll(REDIRECTION)].map((match) => match[1] ?? match[2] ?? match[3] ?? '');
  const hasMoved = /\b(cd|pushd)\s/.test(String(command));
  return targets.filter((file) => !hasMoved || file.startsWith('/')).map((file) => workspacePath(String(cwd), file));
}

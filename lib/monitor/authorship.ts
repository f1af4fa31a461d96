import { writtenBy } from '../bridge/extensions/tool-writes.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { hostPath } from '../system/paths.ts';
import type { Change } from './changes.ts';

/** File times come from a coarser clock. */
const CLOCK_SLACK_MS = 20;
/** Codex may announce a command this long after it began. */
const COMMAND_SLACK_MS = 250;
const BRIEF_COMMAND_MS = 1000;
const PROMPT_FOLLOW_UPS = 2;
const FIRST_HOLD_MS = 60_000;
const KEPT_SPELLS = 100;
const HARMLESS_ITEMS = ['userMessage', 'agentMessage', 'reasoning', 'plan', 'webSearch', 'contextCompaction'];
const REDIRECTION = /(?:>|\btee(?: -a)? )\s*(?:\\?"([^"$`\\]+)\\?"|'([^']+)'|([^\s"'$`\\;&|<>()]+))/g;

/** From a run's first command or tool to its end: a time in which the agent may have written anything. */
export interface Spell {
  from: number;
  to: number;
  /** How many runs in a row, up to this one, were about nothing but doubtful changes. */
  depth: number;
}

/** Files in the workspace that the agent has certainly written, since a time. */
export interface Writes {
  files: string[];
  since: number;
}

/** Tells the agent's changes from other people's, as far as that can be known. */
export class Authorship {
  readonly #spells: Spell[];
  readonly #starts = new Map<unknown, number>();
  #current: Spell | undefined;
  #depth = 0;

  constructor(earlier: Spell[]) {
    this.#spells = earlier;
  }

  /** The next run is about these. */
  begin(changes: Change[]): void {
    this.#depth = Math.min(...changes.map((change) => (this.#spellOf(change)?.depth ?? -1) + 1));
  }

  /** Takes each of Codex's notifications during a run. */
  observe(method: string, params: Fields): Writes | undefined {
    const item = fieldsOf(params.item);
    if (!['item/started', 'item/completed'].includes(method) || HARMLESS_ITEMS.includes(String(item.type))) return;
    const isPatch = item.type === 'fileChange';
    const startedAt = this.#starts.get(item.id) ?? Number(params.startedAtMs ?? Date.now());
    const since = startedAt - (isPatch ? CLOCK_SLACK_MS : COMMAND_SLACK_MS);
    this.#starts.set(item.id, startedAt);
    if (!isPatch || item.status === 'failed') this.#openSpell(since);
    if (method === 'item/started' || item.status !== 'completed') return;
    if (isPatch) return { files: patchedFiles(item), since };
    if (item.type === 'mcpToolCall') return { files: writtenBy(item), since };
    // During a longer one, someone else may well write to the same file.
    const isBrief = item.type === 'commandExecution' && Date.now() - startedAt < BRIEF_COMMAND_MS;
    return isBrief ? { files: redirectedFiles(item), since } : undefined;
  }

  /** Gives all that must outlast this process, if the run has added to it. */
  end(): Spell[] | undefined {
    const spell = this.#current;
    if (spell) spell.to = Date.now() + CLOCK_SLACK_MS;
    this.#current = undefined;
    this.#starts.clear();
    return spell && this.#spells;
  }

  isDoubtful(change: Change): boolean {
    return this.#spellOf(change) !== undefined;
  }

  /** Until when a change starts no run by itself. It may be someone else's, so that time always comes. */
  heldUntil(change: Change): number {
    const spell = this.#spellOf(change);
    if (!spell || spell.depth < PROMPT_FOLLOW_UPS) return 0;
    return spell.to + FIRST_HOLD_MS * 4 ** (spell.depth - PROMPT_FOLLOW_UPS);
  }

  #openSpell(from: number): void {
    if (this.#current) return;
    this.#current = { from, to: Infinity, depth: this.#depth };
    if (this.#spells.push(this.#current) > KEPT_SPELLS) this.#spells.shift();
  }

  #spellOf({ firstAt, lastAt }: Change): Spell | undefined {
    const during = (at: number): Spell | undefined => this.#spells.findLast(({ from, to }) => from <= at && at <= to);
    return during(firstAt) && during(lastAt);
  }
}

function patchedFiles({ changes }: Fields): string[] {
  return [changes]
    .flat()
    .map(fieldsOf)
    .flatMap((change) => [change.path, fieldsOf(change.kind).move_path])
    .filter((file) => typeof file === 'string');
}

function redirectedFiles({ command, cwd }: Fields): string[] {
  const targets = [...String(command).matchAll(REDIRECTION)].map((match) => match[1] ?? match[2] ?? match[3] ?? '');
  const hasMoved = /\b(cd|pushd)\s/.test(String(command));
  return targets.filter((file) => !hasMoved || file.startsWith('/')).map((file) => hostPath(String(cwd), file));
}

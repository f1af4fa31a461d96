import type { ThreadItem, Turn } from '../codex/protocol.ts';
import type { Fields } from '../system/fields.ts';
import { ifPossible } from '../system/if-possible.ts';
import { oneLine } from '../system/printable.ts';
import type { User } from '../system/user.ts';
import { appendLog, type LogEntry } from './log.ts';
import type { Tasks } from './tasks.ts';

const LONGEST_LINE = 300;
/** Each write of the last line waits for the disk. */
const LINE_EVERY_MS = 500;

/** Writes what a task does to its log, and keeps its last line current. */
export class Recorder {
  readonly #tasks: Tasks;
  readonly #id: string;
  #unwritten: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** By item, the files that a change is about to touch. */
  readonly #edits = new Map<string, string>();

  /** What the opening of the workspace would tell a person. */
  readonly user: Partial<User> = {
    note: (text) => this.log({ type: 'note', text }),
    announce: (text) => this.log({ type: 'note', text }),
    warn: (text) => this.log({ type: 'note', text }),
    withProgress: (title, work) => {
      this.show(title);
      return work({ update: (detail) => this.show(`${title}: ${detail}`) });
    },
  };

  constructor(tasks: Tasks, id: string) {
    this.#tasks = tasks;
    this.#id = id;
  }

  log(entry: Omit<LogEntry, 'at'>): void {
    appendLog(this.#id, entry);
  }

  show(text: string): void {
    this.#unwritten = oneLine(text.trim().slice(0, LONGEST_LINE));
    this.#timer ??= setTimeout(() => this.flush(), LINE_EVERY_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    const lastLine = this.#unwritten;
    [this.#timer, this.#unwritten] = [undefined, undefined];
    if (lastLine !== undefined) ifPossible(() => this.#tasks.note(this.#id, { lastLine }));
  }

  /** The files of a change that has begun. */
  filesOf(itemId: unknown): string | undefined {
    return this.#edits.get(String(itemId));
  }

  observe(method: string, params: Fields): void {
    if (method === 'warning') this.log({ type: 'note', text: String(params.message) });
    if (method === 'item/started') this.#began(params.item as ThreadItem);
    if (method === 'item/completed') this.#ended(params.item as ThreadItem);
  }

  /** Records a turn after its end. */
  replay({ items }: Turn): void {
    for (const item of items) {
      const typed =
        item.type === 'userMessage' ? item.content.flatMap((part) => (part.type === 'text' ? part.text : [])) : [];
      if (typed.length > 0) this.log({ type: 'prompt', text: typed.join('\n') });
      this.#began(item);
      this.#ended(item);
    }
    this.flush();
  }

  #began(item: ThreadItem): void {
    if (item.type === 'commandExecution') this.show(`$ ${scriptOf(item)}`);
    if (item.type === 'fileChange') this.#edits.set(item.id, item.changes.map(({ path }) => path).join(', '));
  }

  #ended(item: ThreadItem): void {
    if (item.type === 'agentMessage') {
      this.log({ type: 'message', text: item.text });
      this.show(item.text);
    } else if (item.type === 'commandExecution') {
      this.log({ type: 'command', text: scriptOf(item), status: item.exitCode, output: item.aggregatedOutput ?? '' });
    } else if (item.type === 'fileChange') {
      if (item.status === 'completed') this.log({ type: 'edit', text: this.filesOf(item.id) ?? '' });
      this.#edits.delete(item.id);
    } else if (item.type === 'mcpToolCall') this.log({ type: 'tool', text: `${item.server}: ${item.tool}` });
  }
}

/** A command without the shell that Codex wraps around it. */
export function scriptOf({ command }: { command: string }): string {
  const [, single, double, bare] = /^\S*sh -l?c (?:'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\s'"\\]+))$/s.exec(command) ?? [];
  return single ?? bare ?? double?.replaceAll(/\\(["\\$`])/g, '$1') ?? command;
}

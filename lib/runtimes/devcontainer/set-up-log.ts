import path from 'node:path';
import { writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { Stage } from './config.ts';

const LINES_KEPT = 20_000;
const ERRORS_SHOWN = 3;
const LOOKS_LIKE_ERROR =
  /(?<![\w./-])(error|fatal|ERR!)(:|\s|$)|^E: |: (command )?not found|permission denied|no such file/i;

/** The output of a start's life cycle commands. It is kept on the host, since a failed container is removed. */
export class SetUpLog {
  readonly file: string;
  readonly #name: string;
  readonly #lines: string[] = [];
  #errors: { line: string; stage: Stage | undefined }[] = [];

  constructor({ key, name }: { key: string; name: string }) {
    this.file = path.join(workspaceStateFolder(key), 'set-up.log');
    this.#name = name;
  }

  get hasOutput(): boolean {
    return this.#lines.length > 0;
  }

  get lastLine(): string {
    return this.#lines.at(-1) ?? '';
  }

  add(line: string, stage: Stage | undefined): void {
    if (this.#lines.push(line) > 2 * LINES_KEPT) this.#lines.splice(0, LINES_KEPT);
    if (this.#errors.length < ERRORS_SHOWN && LOOKS_LIKE_ERROR.test(line)) this.#errors.push({ line, stage });
  }

  /** Drops the errors of a stage that has failed, since the failure's own message shows them. */
  forgetErrors(stage: Stage | undefined): void {
    this.#errors = this.#errors.filter((error) => error.stage !== stage);
  }

  /** Writes the file. Gives a warning if, since the last call, a command has printed an error and gone on. */
  save(): string | undefined {
    if (this.hasOutput) ifPossible(() => writeAtomically(this.file, `${this.#lines.join('\n')}\n`));
    const errors = this.#errors.splice(0).map(({ line }) => `\n  ${line.slice(0, 300)}`);
    if (errors.length === 0) return undefined;
    return `The set-up of ${this.#name} printed an error and went on:${errors.join('')}\nAll its output is in ${this.file}.`;
  }
}

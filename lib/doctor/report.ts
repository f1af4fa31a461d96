import { styleText } from 'node:util';
import { type CheckResult, skipped } from '../runtimes/checks.ts';
import { caller } from '../system/caller.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { diskFault } from '../system/files.ts';
import { homeFolder } from '../system/paths.ts';
import { printable } from '../system/printable.ts';
import { redact } from './redact.ts';

const COLORS = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'gray' } as const;
const STATUS_WIDTH = 9;
const NAME_WIDTH = 20;

export function resultOfError(thrown: unknown, status: CheckResult['status'] = 'failed'): CheckResult {
  const error = diskFault(thrown);
  const fix = error instanceof Failure ? error.fix : 'We did not foresee this. Please report it, with this output.';
  return { status, detail: messageOf(error), fix };
}

/** The results so far. Each is cleared of secrets, and printed as it comes unless JSON is wanted. */
export class Report {
  readonly #checks: (CheckResult & { name: string })[] = [];
  readonly #isJson: boolean;

  constructor(isJson: boolean) {
    this.#isJson = isJson;
  }

  async check(name: string, look: () => CheckResult | Promise<CheckResult>): Promise<void> {
    await this.obtain(name, look, (result) => result);
  }

  /** Runs a check that gets something which later checks need. Undefined if it failed. */
  async obtain<Part>(
    name: string,
    get: () => Part | Promise<Part>,
    judge: (part: Part) => CheckResult,
  ): Promise<Part | undefined> {
    try {
      const part = await get();
      this.add(name, judge(part));
      return part;
    } catch (error) {
      this.add(name, resultOfError(error));
      return undefined;
    }
  }

  skip(names: string[], needed: string): void {
    for (const name of names) this.add(name, skipped(`needs ${needed}`));
  }

  add(name: string, { status, detail, fix }: CheckResult): void {
    const check = { name, status, detail: shareable(detail), fix: fix && shareable(fix) };
    this.#checks.push(check);
    if (this.#isJson) return;
    const { stdout } = caller().stdio;
    const label = status.padEnd(STATUS_WIDTH);
    const lines = [check.detail, ...(check.fix ? [`Fix: ${check.fix}`] : [])].join('\n');
    const text = lines.replaceAll('\n', `\n${' '.repeat(STATUS_WIDTH + NAME_WIDTH)}`);
    const hasColor = stdout.isTTY && !caller().env.NO_COLOR;
    stdout.write(
      `${hasColor ? styleText(COLORS[status], label, { stream: stdout }) : label}${name.padEnd(NAME_WIDTH)}${text}\n`,
    );
  }

  /** Prints the summary or the JSON, and gives the exit status. */
  finish(): number {
    const count = (wanted: string): number => this.#checks.filter(({ status }) => status === wanted).length;
    const [failed, warnings] = [count('failed'), count('warning')];
    const summary = `\n${count('ok')} ok, ${warnings} warning${warnings === 1 ? '' : 's'}, ${failed} failed.`;
    const json = JSON.stringify({ ok: failed === 0, checks: this.#checks }, undefined, 2);
    caller().stdio.stdout.write(`${this.#isJson ? json : summary}\n`);
    return failed === 0 ? 0 : 1;
  }
}

function shareable(text: string): string {
  return redact(printable(text), caller().env).replaceAll(`${homeFolder()}/`, '~/').trim();
}

import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { keepTail, type Outcome, type Process } from '../system/processes.ts';
import { type Link, runScript, type Script, startScript } from './link.ts';

// A script tells the host a fact with `report NAME FIELD…`, which prints a line of tab-separated fields.
// The line starts with a tag, because the user's shell may print things of its own.
const DEFAULT_TAG = 'codex-devpod-report';
const REPORT_LIMIT_BYTES = 64 * 1024;

/** The fields of each report that has this name. */
export type Reports = (name: string) => string[][];
/** The text of the last report of each name, which may hold tabs. */
export type ReportValues = Partial<Record<string, string>>;

export interface ReportingProcess {
  /** Its stdout has been read up to the end of the `ready` report. */
  process: Process;
  /** Settles when the script has reported `ready`, or has ended. */
  reports: Promise<ReportValues>;
  log(): string;
}

/** Gives a script the function `report`, and the variable `tag`. */
export function withReports({ text, variables }: Script, tag = DEFAULT_TAG): Script {
  const join = `report_line=${tag}; for report_field; do report_line="$report_line\t$report_field"; done`;
  return { text: `report() { ${join}; printf '\\n%s\\n' "$report_line"; }\n${text}`, variables: { ...variables, tag } };
}

export function reportsIn({ stdout }: Outcome): Reports {
  const reports = parseReports(stdout, DEFAULT_TAG);
  return (name) => reports.filter(([other]) => other === name).map(([, text]) => text.split('\t'));
}

/** Runs a script that reports, to its end. */
export async function runReporting(link: Link, script: Script): Promise<Outcome & { reports: ReportValues }> {
  const outcome = await runScript(link, withReports(script));
  return { ...outcome, reports: Object.fromEntries(parseReports(outcome.stdout, DEFAULT_TAG)) };
}

/** Starts a script that reports until `ready`, after which its stdout is a data stream. */
export async function startReporting(
  link: Link,
  script: Script,
  tag: string = randomUUID(),
): Promise<ReportingProcess> {
  const process = await startScript(link, withReports(script, tag));
  return { process, reports: readReports(process.stdout, tag), log: keepTail(process.stderr) };
}

/** Reads up to the end of the `ready` report, and leaves the rest for the stream's next reader. */
export async function readReports(stdout: Readable, tag = DEFAULT_TAG): Promise<ReportValues> {
  let output = Buffer.alloc(0);
  try {
    for await (const chunk of stdout.iterator({ destroyOnReturn: false })) {
      output = Buffer.concat([output.subarray(-REPORT_LIMIT_BYTES), chunk as Buffer]);
      const ready = output.indexOf(`${tag}\tready`);
      const end = ready === -1 ? 0 : output.indexOf('\n', ready) + 1;
      if (end === 0) continue;
      if (end < output.length) stdout.unshift(output.subarray(end));
      output = output.subarray(0, end);
      break;
    }
  } catch {
    // The caller notices a broken link by the missing `ready`, as it does a script that ends early.
  }
  return Object.fromEntries(parseReports(output.toString(), tag));
}

/** No shell prints a NUL in a report, and no path or shell word on the host can hold one. Such a line is left out. */
function parseReports(output: string, tag: string): [name: string, text: string][] {
  const lines = output.matchAll(new RegExp(`^${tag}\\t([\\w-]+)(?:\\t([^\\n\\0]*))?\\n`, 'gm'));
  return [...lines].map(([, name = '', text = '']) => [name, text]);
}

import type { Readable } from 'node:stream';
import { keepTail, type Process } from '../system/processes.ts';
import { readThrough } from '../system/read-through.ts';
import { type Link, type Script, startScript } from './link.ts';

// Tagged, because the user's shell may print things of its own.
const REPORT_FUNCTION = `report() { printf '\\n%s %s\\n' "$tag" "$*"; }`;
const REPORT_LIMIT_BYTES = 64 * 1024;

export interface Reporting {
  /** Its stdout is paused just after the `ready` report. */
  process: Process;
  /** What it has said with `report NAME VALUE`, once it has said `ready` or has ended. */
  reports: Promise<Partial<Record<string, string>>>;
  log(): string;
}

/** Starts a script that says how it fared before its stdout turns into a data stream. */
export async function startReporting(link: Link, tag: string, { text, variables }: Script): Promise<Reporting> {
  const process = await startScript(link, { text: `${REPORT_FUNCTION}\n${text}`, variables: { ...variables, tag } });
  return { process, reports: readReports(process.stdout, tag), log: keepTail(process.stderr) };
}

async function readReports(stdout: Readable, tag: string): Promise<Record<string, string>> {
  let text = Buffer.alloc(0);
  const keep = (bytes: Buffer): void => void (text = Buffer.concat([text, bytes]).subarray(-REPORT_LIMIT_BYTES));
  if (await readThrough(stdout, `${tag} ready`, keep)) await readThrough(stdout, '\n', keep);
  const lines = text.toString().matchAll(new RegExp(`^${tag} (\\S+) ?([^\\n]*)\\n`, 'gm'));
  return Object.fromEntries([...lines].map(([, name = '', value = '']) => [name, value]));
}

import { appendFileSync, mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import type { Peer } from '../settings/host-rules.ts';
import { parseObject } from '../system/fields.ts';
import { readText, statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';

/** The log keeps two files of this size, which is about 60,000 decisions. */
const FILE_LIMIT_BYTES = 4 * 2 ** 20;

export interface GateDecision extends Peer {
  at: number;
  verdict: 'allowed' | 'refused';
  /** The rule that allowed it, or why it was refused. */
  reason: string;
}

function logFile(key: string): string {
  return path.join(workspaceStateFolder(key), 'network-log-v1.jsonl');
}

/** Gives a function that adds a decision to a workspace's log. A full disk does not stop the gate. */
export function decisionLog(key: string): (decision: Omit<GateDecision, 'at'>) => void {
  const file = logFile(key);
  ifPossible(() => mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 }));
  return (decision) =>
    ifPossible(() => {
      if ((statsOf(file)?.size ?? 0) > FILE_LIMIT_BYTES) renameSync(file, `${file}.1`);
      appendFileSync(file, `${JSON.stringify({ at: Date.now(), ...decision })}\n`, { mode: 0o600 });
    });
}

/** The latest comes last. */
export function readDecisions(key: string, most: number): GateDecision[] {
  const lines = [`${logFile(key)}.1`, logFile(key)].flatMap((file) => readText(file)?.split('\n') ?? []);
  return lines
    .filter(Boolean)
    .slice(-most)
    .flatMap((line) => (parseObject<GateDecision>(line) as GateDecision | undefined) ?? []);
}

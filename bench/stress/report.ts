import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { aligned } from '../table.ts';
import type { Finding } from './ledger.ts';

/** What a trial has found. */
export interface Outcome {
  findings: Finding[];
  /** Paragraphs that go below the table. */
  notes: string[];
  /** The files to keep, by name. */
  evidence: Record<string, string>;
}

export function reportOf({ findings, notes }: Outcome): string {
  const rows = findings.map(({ check, measured, faults }) => [
    check,
    measured,
    faults.length > 0 ? `**${faults.length} failed**` : measured === '0' ? 'not tried' : 'held',
  ]);
  return [aligned(['Check', 'Count, or early → late', 'Result'], rows), ...notes].join('\n\n');
}

export function tally(all: string[], kinds: readonly string[] = [...new Set(all)].sort()): string {
  return kinds.map((kind) => `${kind} ${all.filter((one) => one === kind).length}`).join(', ');
}

export function keepEvidence({ evidence }: Outcome): string {
  const folder = mkdtempSync(path.join(tmpdir(), 'codex-devpod-stress-'));
  for (const [name, text] of Object.entries(evidence)) writeFileSync(path.join(folder, name), text);
  return folder;
}

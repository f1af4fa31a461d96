import { existsSync } from 'node:fs';
import { toolStoreFile, withToolStore } from '../../mcp/frame/tool-store.ts';
import { storedValues } from '../access/credential-store.ts';
import { Index } from '../conversations/index-file.ts';
import { enabledPacks } from '../settings/enabled-packs.ts';
import { automationFile, Store } from '../store/database.ts';
import { hasCode } from '../system/errors.ts';
import { damagedRecords } from '../workspace/memory.ts';
import { type Finding, findingOf, ok, type Report } from './report.ts';

const READERS: (() => unknown)[] = [
  enabledPacks,
  storedValues,
  () => existsSync(automationFile()) && verifyAutomation(),
  () => existsSync(toolStoreFile()) && withToolStore((store) => store.verify()),
];

/** Reads each file that holds the user's data, and reports every one that cannot be used. */
export async function checkStored(report: Report): Promise<void> {
  const findings: Finding[] = damagedRecords().map((damage) => findingOf(damage));
  for (const read of READERS) {
    try {
      await read();
    } catch (error) {
      // Only automation needs SQLite.
      findings.push(findingOf(error, hasCode(error, 'no-sqlite') ? 'warning' : 'failed'));
    }
  }
  try {
    const { damage } = new Index();
    if (damage) findings.push(findingOf(damage, 'warning'));
  } catch (error) {
    findings.push(findingOf(error));
  }
  for (const finding of findings.length > 0 ? findings : [ok('readable')]) report.add('Stored data', finding);
}

function verifyAutomation(): void {
  const store = new Store();
  try {
    store.verify();
  } finally {
    store.close();
  }
}

import { existsSync } from 'node:fs';
import { toolStoreFile, withToolStore } from '../../mcp/frame/tool-store.ts';
import { storedValues } from '../access/credential-store.ts';
import { Index } from '../conversations/index-file.ts';
import { ok } from '../runtimes/checks.ts';
import { enabledPacks } from '../settings/enabled-packs.ts';
import { automationFile, Store } from '../store/database.ts';
import { hasCode } from '../system/errors.ts';
import { damagedRecords } from '../workspace/memory.ts';
import { type Report, resultOfError } from './report.ts';

/** Each reader throws if its file cannot be used. */
const READERS: (() => unknown)[] = [
  enabledPacks,
  storedValues,
  () => existsSync(automationFile()) && verifyAutomation(),
  () => existsSync(toolStoreFile()) && withToolStore((store) => store.verify()),
];

/** Reads each file that holds the user's data, and reports every one that cannot be used. */
export async function checkStored(report: Report): Promise<void> {
  const results = damagedRecords().map((damage) => resultOfError(damage));
  const readIndex = (): void => {
    const { damage } = new Index();
    if (damage) results.push(resultOfError(damage, 'warning'));
  };
  for (const read of [...READERS, readIndex]) {
    try {
      await read();
    } catch (error) {
      // Only automation needs SQLite.
      results.push(resultOfError(error, hasCode(error, 'no-sqlite') ? 'warning' : 'failed'));
    }
  }
  for (const result of results.length > 0 ? results : [ok('readable')]) report.add('Stored data', result);
}

function verifyAutomation(): void {
  const store = new Store();
  try {
    store.verify();
  } finally {
    store.close();
  }
}

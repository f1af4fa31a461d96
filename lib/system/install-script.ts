import { chmodSync } from 'node:fs';
import { readText, writeAtomically } from './files.ts';

/** Makes `file` a private executable with this text. */
export function installScript(file: string, text: string): void {
  if (readText(file) !== text) writeAtomically(file, text);
  chmodSync(file, 0o700);
}

import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const FILES_IN_A_FOLDER = 25;

/** Fills a project with small files, such as `package-0/folder-0/file-0`. */
export function writeFiles(folder: string, count: number): void {
  for (let index = 0; index < count; index++) {
    const number = Math.floor(index / FILES_IN_A_FOLDER);
    const inner = path.join(folder, `package-${number % 50}`, `folder-${number}`);
    mkdirSync(inner, { recursive: true });
    writeFileSync(path.join(inner, `file-${index}`), `${index}\n`);
  }
}

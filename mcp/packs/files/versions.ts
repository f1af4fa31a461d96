import { fallbackOn, usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { workspacePath, type WorkspacePath } from '../../../lib/system/paths.ts';
import type { WorkspaceFiles } from '../../frame/workspace-files.ts';
import { afterFirstLine, runOnContent } from './content.ts';
import { hoursSince, isoOf } from './times.ts';
import path from 'node:path';

const STAMP = /^_(?:pre_patch_|pre_restore_)?(\d{8}_\d{6}(?:_\d{3})?)(?:-(\d+))?$/;

/** The backups of one file, kept in a folder beside it or in one that the call names. */
export class Versions {
  readonly file: WorkspacePath;
  readonly folder: WorkspacePath;
  readonly #files: WorkspaceFiles;
  readonly #isBeside: boolean;

  constructor(files: WorkspaceFiles, given: string, folder?: string) {
    this.#files = files;
    this.#isBeside = !folder;
    this.file = files.pathOf(given);
    this.folder = folder
      ? files.pathOf(folder)
      : workspacePath(this.file, '..', `.${path.posix.basename(this.file)}_versions`);
  }

  /** What `back_up` in remote-scripts/file-content.sh needs. */
  variables(reason: '' | 'pre_patch_' | 'pre_restore_'): Record<string, string> {
    const { name, ext: extension } = path.posix.parse(this.file);
    const stamp = new Date().toISOString().replaceAll(/[-:Z]/g, '').replaceAll(/[T.]/g, '_');
    const place = { file: this.file, versions: this.folder, hides_from_git: String(this.#isBeside) };
    return { ...place, stem: `${name}_${reason}${stamp}`, extension };
  }

  /** Records the backup that a script has printed, if any, as written. */
  noteBackup(printed: Buffer): { backup: WorkspacePath; backup_name: string; size: number } | undefined {
    const [, size, name] = /^(\d+) ([^]+)$/.exec(String(printed)) ?? [];
    if (!name) return undefined;
    const backup = workspacePath(this.folder, name);
    this.#files.written.push(backup);
    return { backup, backup_name: name, size: Number(size) };
  }

  async backUp(): Promise<Fields> {
    const made = this.noteBackup(await runOnContent(this.#files, 'back_up', this.variables('')));
    return { original: this.file, ...made, timestamp: new Date().toISOString() };
  }

  /** The file's versions, newest first. */
  async list(): Promise<Fields[]> {
    const entries = await this.#files.list(this.folder).catch(fallbackOn('file-missing', []));
    return entries
      .map((entry) => ({ ...entry, name: path.posix.basename(entry.path) }))
      .map((entry) => ({ ...entry, order: this.#orderOf(entry.name) }))
      .filter(({ type, order }) => type === 'file' && order)
      .sort((first, second) => (first.order < second.order ? 1 : -1))
      .map(({ path, name, size, modified }) => ({
        path,
        name,
        size,
        modified,
        modified_iso: isoOf(modified),
        age_hours: hoursSince(modified),
      }));
  }

  async restore(version: string, backsUp: boolean): Promise<Fields> {
    if (!this.#orderOf(version)) {
      throw usageFailure(`"${version}" is not a version of ${this.file}.`, 'Give a `name` from file_list_versions.');
    }
    const variables = { ...this.variables('pre_restore_'), version, backs_up: String(backsUp) };
    const [size, printed] = afterFirstLine(await runOnContent(this.#files, 'restore_file', variables));
    this.#files.written.push(this.file);
    const current = this.noteBackup(printed)?.backup ?? null;
    return { restored_from: workspacePath(this.folder, version), backup_of_current: current, size: Number(size) };
  }

  /** A key that sorts versions by time. Empty for a name that is not one of this file's versions. */
  #orderOf(version: string): string {
    const { name, ext } = path.posix.parse(this.file);
    if (!version.startsWith(name) || !version.endsWith(ext)) return '';
    const [, stamp, attempt = ''] = STAMP.exec(version.slice(name.length, version.length - ext.length)) ?? [];
    return stamp ? stamp + attempt.padStart(6, '0') : '';
  }
}

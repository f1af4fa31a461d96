import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { statePath } from '../system/paths.ts';

const FORMAT: StoredFormat<{ packs: string[] }> = {
  version: 1,
  isWhole: ({ packs }) => Array.isArray(packs),
  fix: 'Delete it, and run `codex-devpod tools enable` again for your packs.',
};

/** Where `tools enable` stores its packs. It is a file of ours, so that config.toml stays as its owner wrote it. */
export function enabledFile(): string {
  return statePath('enabled-tools.json');
}

export function enabledPacks(): string[] {
  return readStored(enabledFile(), FORMAT)?.packs.map(String) ?? [];
}

export function saveEnabledPacks(packs: string[]): void {
  writeStored(enabledFile(), FORMAT, { packs });
}

import { homedir } from 'node:os';

/** No shell expands the `~/` of a path in `config.toml`. */
export function withHome(file: string): string {
  return file.startsWith('~/') ? homedir() + file.slice(1) : file;
}

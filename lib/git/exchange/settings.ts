import path from 'node:path';
import { peek } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import { fromRaw, toRaw } from '../../system/raw-path.ts';
import type { SideState } from './objects.ts';
import type { Side } from './side.ts';

/** Repository settings that a project needs besides its history. They go from host to workspace, when they change. */
export type GitSettings = Record<string, string[]>;

/** A key crosses only if it is known to hold no secret. */
const PLAIN_KEYS = new RegExp(
  `^(${[
    String.raw`core\.(autocrlf|eol|safecrlf|filemode|ignorecase|symlinks|precomposeunicode|whitespace|commentchar)`,
    String.raw`remote\..+\.(fetch|push|tagopt|prune|promisor|partialclonefilter)|extensions\.partialclone`,
    String.raw`pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune|merge\.(ff|conflictstyle)`,
    String.raw`rebase\.auto(squash|stash)|blame\.ignorerevsfile|gitflow\.(branch|prefix)\.\w+`,
    String.raw`submodule\.(.+\.)?active|filter\..+\.required|lfs\.fetch(in|ex)clude`,
  ].join('|')})$`,
);
const URL_KEYS = /^(remote\..+\.(url|pushurl|lfsurl)|submodule\..+\.url|lfs\.(url|pushurl))$/;
const FILTER_KEYS = /^(filter\..+)\.(clean|smudge|process)$/;
/** A filter with only these arguments, as Git LFS, git-crypt and nbstripout use. Other arguments may hold a key. */
const PLAIN_FILTER = /^("[\w ./-]+"|[\w./-]+)( (-m \w+|clean|smudge|filter-process|--|--skip|%f))*$/;
const FILES = ['info/exclude', 'info/attributes'];

export function settingsToSend({ config, symbolicRefs, elsewhere, side }: SideState): GitSettings {
  const { common, workTree = common } = side.location;
  const settings: GitSettings = {};
  for (const [key, values] of config) {
    if (PLAIN_KEYS.test(key)) settings[`config ${key}`] ??= values;
    else if (URL_KEYS.test(key)) settings[`config ${key}`] = values.flatMap((url) => withoutCredentials(url) ?? []);
    else if (key === 'core.hookspath') settings[`config ${key}`] = values.flatMap((to) => inProject(workTree, to));
    else if (FILTER_KEYS.test(key)) {
      const isPlain = values.every((command) => PLAIN_FILTER.test(command));
      settings[`config ${key}`] = isPlain ? values : ['false'];
      // Without its filter, git would commit in the clear a file that is meant to be encrypted.
      if (!isPlain) settings[`config ${key.replace(FILTER_KEYS, '$1')}.required`] = ['true'];
    }
  }
  for (const name of FILES) {
    const text = peek(path.join(common, name))?.toString('latin1');
    if (text) settings[`file ${name}`] = [text];
  }
  for (const [name, target] of symbolicRefs) settings[`symbolic ${name}`] = [target];
  if (elsewhere.size > 0) settings.worktrees = [...elsewhere].flatMap(([branch, folder]) => [folder, branch]);
  return settings;
}

/** Updates the workspace's settings from `given` to `wanted`. Its own changes to other settings stay. */
export async function sendSettings(workspace: Side, given: GitSettings, wanted: GitSettings): Promise<void> {
  const commands = settingCommands(workspace, given, wanted);
  if (commands.length > 0) await workspace.run(commands);
}

export function settingCommands({ location }: Side, given: GitSettings, wanted: GitSettings): string[][] {
  const commands: string[][] = [];
  for (const key of Object.keys({ ...given, ...wanted })) {
    const values = wanted[key] ?? [];
    if (JSON.stringify(values) === JSON.stringify(given[key] ?? [])) continue;
    const [kind, name = ''] = key.split(/ (.*)/s);
    if (kind === 'config') commands.push(['set_config', name, ...values]);
    else if (kind === 'worktrees') commands.push(['set_other_worktrees', ...values]);
    else if (kind === 'symbolic')
      commands.push(
        values[0] ? ['git', 'symbolic-ref', name, values[0]] : ['git', 'update-ref', '--no-deref', '-d', name],
      );
    else commands.push(['write_text', `${toRaw(location.common)}/${name}`, values[0]?.replaceAll('\0', '') ?? '']);
  }
  return commands;
}

/** A remote's URL without user, password or query. SSH keeps its user. Undefined for an `ext::` command line. */
export function withoutCredentials(url: string): string | undefined {
  if (/^ext::/i.test(url)) return undefined;
  const [, scheme, rest = ''] = /^(.*?:\/\/)(.*)$/s.exec(url) ?? [];
  if (!scheme) return url;
  // A password may hold a slash or a question mark. Digits after a colon are a port, not a password.
  const hasPassword = /^[^/[]*:(?!\d*(\/|$))/.test(rest);
  const at = rest.lastIndexOf('@', hasPassword ? Infinity : `${rest}/`.indexOf('/'));
  const user = at > 0 && /ssh/i.test(scheme) ? `${rest.slice(0, at).replace(/:.*/s, '')}@` : '';
  return scheme + user + rest.slice(at + 1).replace(/[?#].*/s, '');
}

/** A host path means nothing in the workspace, so only one inside the project is sent, made relative. */
function inProject(workTree: string, bytes: string): string[] {
  const folder = fromRaw(bytes);
  if (!/^[/~]/.test(folder) || folder === '/dev/null') return [bytes];
  return path.isAbsolute(folder) && isWithin(workTree, folder) ? [toRaw(path.relative(workTree, folder) || '.')] : [];
}

import { caller } from '../../system/caller.ts';
import { hostPath } from '../../system/paths.ts';
import { readUserText } from '../../system/text.ts';
import type { DevcontainerConfig } from './config.ts';
import { hostPathPowers, type Needs, optionPower, runOptionPowers } from './powers.ts';

// Options are judged by what is known to be harmless, so an option that an engine adds later is asked about.
const HARMLESS_SWITCH = /^(--(init|rm|read-only|interactive|tty|no-healthcheck|quiet|replace)|-[it]+)$/;
const HARMLESS_OPTION = new RegExp(
  `^(-[hlmpuwc]|--(${[
    'name|hostname|domainname|label|user|workdir|group-add|platform|pull|restart|stop-(signal|timeout)|health-[a-z-]+',
    'publish|expose|add-host|dns|dns-(search|option)|net(work)?-alias|ip6?|mac-address',
    'memory(-[a-z]+)?|cpus|cpu-[a-z]+|cpuset-[a-z]+|shm-size|ulimit|pids-limit|storage-opt|tmpfs|cap-drop',
  ].join('|')}))$`,
);
const HARMLESS_BUILD_OPTION = /^--(no-cache|pull|quiet|add-host|platform|progress|target|label|shm-size|build-arg)$/;

/** What `runArgs` asks of the host. */
export function runArgumentNeeds(args: string[], folder: string): Needs {
  const needs: Needs = { variables: [], powers: [] };
  for (const { name, value } of parseOptions(args)) {
    if (HARMLESS_SWITCH.test(name) || HARMLESS_OPTION.test(name)) continue;
    if (name === '-e' || name === '--env') needs.variables.push(...passedThrough([value ?? '']));
    else needs.powers.push(...runOptionPowers(name, value, folder));
    if (name === '--env-file' && value && hostPathPowers('read', value, folder).length === 0) {
      needs.variables.push(...passedThrough(readUserText(hostPath(folder, value))?.split('\n') ?? []));
    }
  }
  return needs;
}

/** What `build.options` asks of the host: `--ssh` and `--secret`, for example, hand over credentials. */
export function buildOptionNeeds(args: string[]): Needs {
  const options = parseOptions(args);
  return {
    variables: passedThrough(options.filter(({ name }) => name === '--build-arg').map(({ value }) => value ?? '')),
    powers: options
      .filter(({ name }) => !HARMLESS_BUILD_OPTION.test(name))
      .map(({ name, value }) => optionPower(name, value, 'build-option')),
  };
}

/** `NAME` without `=VALUE` takes its value from the host. Podman also accepts `PREFIX*`. */
export function passedThrough(entries: string[]): string[] {
  return entries
    .map((entry) => entry.trim())
    .filter((entry) => /^[^=#]+$/.test(entry))
    .flatMap((name) =>
      name.endsWith('*') ? Object.keys(caller().env).filter((known) => known.startsWith(name.slice(0, -1))) : [name],
    );
}

/** The options of `runArgs` that have one of these names. */
export function runOptions({ runArgs }: DevcontainerConfig, ...names: string[]): { name: string; value?: string }[] {
  return parseOptions(runArgs ?? []).filter(({ name }) => names.includes(name));
}

/** Reads `--name=value`, `--name value`, `-xvalue` and `-x value`. A word that starts with `-` is always an option. */
export function parseOptions(args: string[]): { name: string; value: string | undefined }[] {
  const rest = [...args];
  const options = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name = word, attached] = /^(--[^=]+)=(.*)$/s.exec(word) ?? /^(-[^-it])=?(.+)$/s.exec(word) ?? [];
    const takesNext = attached === undefined && !HARMLESS_SWITCH.test(name) && rest[0]?.startsWith('-') === false;
    options.push({ name, value: takesNext ? rest.shift() : attached });
  }
  return options;
}

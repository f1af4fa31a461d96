import { caller } from '../../system/caller.ts';
import { hostPath } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import { readUserText } from '../../system/text.ts';
import type { Needs } from './needs.ts';
import { capability, hostPathPowers, mountPowers, namespace, option, securityOption, volumePowers } from './powers.ts';

// Options are judged by what is known to be harmless, so one that an engine adds later is asked about.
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
    if (name === '-e' || name === '--env') needs.variables.push(...passedThrough([value ?? '']));
    else needs.powers.push(...optionPowers(name, value, folder));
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
      .map(({ name, value }) => `build with ${shown(value === undefined ? name : `${name}=${value}`)}`),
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

function optionPowers(name: string, value: string | undefined, folder: string): string[] {
  if (HARMLESS_SWITCH.test(name) || HARMLESS_OPTION.test(name)) return [];
  if (name === '--privileged') return value === 'false' ? [] : [option(name)];
  if (value === undefined) return [option(name)];
  switch (name) {
    case '--cap-add':
      return [capability(value)];
    case '--security-opt':
      return securityOption(value);
    case '--mount':
      return mountPowers(value, folder);
    case '-v':
    case '--volume':
      return volumePowers(value, folder);
    case '--env-file':
      return hostPathPowers('read', value, folder);
    case '--net':
      return namespace('--network', value);
    case '--network':
    case '--pid':
    case '--ipc':
    case '--uts':
    case '--userns':
    case '--cgroupns':
      return namespace(name, value);
    default:
      return [option(name, value)];
  }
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

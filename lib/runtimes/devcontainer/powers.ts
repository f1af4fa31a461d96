import path from 'node:path';
import { homeFolder, hostPath, isWithin, realPath, withHome } from '../../system/paths.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { mountValues } from './mount-syntax.ts';
import type { HostScript } from './script-changes.ts';

// A power is a command, privilege or path that needs approval. It has one record, whether devcontainer.json,
// `runArgs`, Compose or a Feature asks for it.

const NAMESPACE_OPTION = /^--(net|network|pid|ipc|uts|userns|cgroupns)$/;
/** `--network`, `--pid` and the like matter when they join the host or another container. */
const SHARED_NAMESPACE = /(^|name=)host\b(?![\w.-])|^(container|ns):|allow_host_loopback|^pasta:/i;

/** What a devcontainer wants of the host. */
export interface Needs {
  variables: string[];
  powers: Approval[];
  /** The files of the `host-script` powers. */
  scripts?: HostScript[];
  /** The ports that the engine is to publish. */
  ports?: string[];
}

/** An engine option that weakens the container's isolation. */
export function optionPower(
  name: string,
  value?: string,
  kind: 'run-option' | 'build-option' = 'run-option',
): Approval {
  return { kind, option: value === undefined ? name : `${name}=${value}` };
}

/** What an option of `docker run` asks of the host, unless the caller knows it to be harmless. */
export function runOptionPowers(name: string, value: string | undefined, folder: string): Approval[] {
  if (name === '--privileged') return value === 'false' ? [] : [optionPower(name)];
  if (value === undefined) return [optionPower(name)];
  if (name === '--cap-add') return [optionPower(name, value.toUpperCase().replace(/^CAP_/, ''))];
  if (name === '--security-opt')
    return /^no-new-privileges\b/.test(value) ? [] : [optionPower(name, value.replace(/^(\w+):/, '$1='))];
  if (name === '--mount') return mountPowers(value, folder);
  if (name === '-v' || name === '--volume') return volumePowers(value, folder);
  if (name === '--env-file') return hostPathPowers('read', value, folder);
  if (NAMESPACE_OPTION.test(name) && !SHARED_NAMESPACE.test(value)) return [];
  return [optionPower(name === '--net' ? '--network' : name, value)];
}

/** A path inside the project needs no approval, unless the project holds the home folder and so the user's logins. */
export function hostPathPowers(kind: 'mount' | 'read', file: string, project: string, base = project): Approval[] {
  const written = path.isAbsolute(file) ? file : `${base}/${file}`;
  // Some tools drop `link/..` before they follow links, and some after.
  return [...new Set([realPath(written), realPath(hostPath(written))])]
    .filter((real) => !isWithin(project, real) || isWithin(real, realPath(homeFolder())))
    .map((real) => ({ kind, path: real }));
}

export function mountPowers(mount: string, projectFolder: string): Approval[] {
  const types = mountValues(mount, 'type').map((type) => type.toLowerCase());
  // A volume's driver options can bind any host path.
  if (mountValues(mount, 'volume-opt').length > 0 || types.some((type) => !['bind', 'volume', 'tmpfs'].includes(type)))
    return [optionPower('--mount', mount)];
  const sources = mountValues(mount, 'source', 'src').filter((source) => types.includes('bind') || isPath(source));
  return sources.flatMap((source) => hostPathPowers('mount', source, projectFolder));
}

/** For the value of `--volume`: `SOURCE:TARGET`, where a source that is no path names a volume. */
export function volumePowers(volume: string, projectFolder: string, base = projectFolder): Approval[] {
  const [source = '', target] = volume.split(':');
  return target !== undefined && isPath(source) ? hostPathPowers('mount', withHome(source), projectFolder, base) : [];
}

function isPath(source: string): boolean {
  return /^[.~]|\//.test(source);
}
